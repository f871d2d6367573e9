//! Has a server's threads share their freed memory.
//!
//! The GNU C library gives threads arenas of their own, and an arena keeps most of what is freed in it. Requests that
//! take turns on different threads would then add up to several times the server's budget of memory.

/// Starts this command again in the same process, with one arena, unless the operator has chosen a number.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn restart_with_one() {
    use std::os::unix::process::CommandExt;

    // The library reads this only as a program starts.
    const ARENAS: &str = "MALLOC_ARENA_MAX";
    if std::env::var_os(ARENAS).is_some() {
        return;
    }
    let mut arguments = std::env::args_os();
    if let (Ok(program), Some(name)) = (std::env::current_exe(), arguments.next()) {
        let mut command = std::process::Command::new(program);
        // This returns only if it fails, and the server then works as it is.
        let _ = command.arg0(name).args(arguments).env(ARENAS, "1").exec();
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn restart_with_one() {}
