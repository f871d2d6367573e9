//! The one place where a job's name becomes its type.

/// Evaluates an expression with a name bound to the [`Job`](crate::Job) type of a [`JobKind`](crate::JobKind), as in
/// `for_job!(kind, J => app.work_on::<J>(run).await)`.
#[macro_export]
macro_rules! for_job {
    ($kind:expr, $job:ident => $body:expr) => {
        match $kind {
            $crate::JobKind::Replay => {
                type $job = $crate::Replay;
                $body
            }
            $crate::JobKind::Attack => {
                type $job = $crate::Attack;
                $body
            }
            $crate::JobKind::Verify => {
                type $job = $crate::Verify;
                $body
            }
        }
    };
}
