//! The table of routes.

mod admin;
mod approvals;
mod deployments;
mod live;
mod reports;
mod runs;
mod uploads;
mod watches;

use crate::mcp;
use crate::route::Route;

pub(crate) fn routes() -> Vec<Route> {
    let mut routes = runs::routes();
    routes.extend(reports::routes());
    routes.extend(uploads::routes());
    routes.extend(live::routes());
    routes.extend(approvals::routes());
    routes.extend(deployments::routes());
    routes.extend(watches::routes());
    routes.extend(admin::routes());
    routes.extend(mcp::routes());
    routes
}
