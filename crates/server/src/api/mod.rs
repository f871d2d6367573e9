//! The table of routes.

mod admin;
mod approvals;
mod context;
mod deployments;
mod live;
mod reports;
mod review;
mod runs;
mod uploads;
mod watches;

use crate::mcp;
use crate::route::Route;

/// Cuts `items`, which are up to one more than the limit, to a page. Returns the next page's offset if there is one.
fn cut_to_page<T>(items: &mut Vec<T>, offset: u32, limit: u32) -> Option<u32> {
    let has_more = items.len() > limit as usize;
    items.truncate(limit as usize);
    has_more.then_some(offset.saturating_add(limit))
}

pub(crate) fn routes() -> Vec<Route> {
    let mut routes = runs::routes();
    routes.extend(reports::routes());
    routes.extend(uploads::routes());
    routes.extend(live::routes());
    routes.extend(context::routes());
    routes.extend(approvals::routes());
    routes.extend(review::routes());
    routes.extend(deployments::routes());
    routes.extend(watches::routes());
    routes.extend(admin::routes());
    routes.extend(mcp::routes());
    routes
}
