//! The table of routes.

mod admin;
mod approvals;
mod context;
mod deployments;
mod examples;
mod keys;
mod live;
mod profiles;
mod replies;
mod reports;
mod review;
mod runs;
mod uploads;
mod watches;

use crate::mcp;
use crate::route::Route;

pub(crate) fn routes() -> Vec<Route> {
    let mut routes = runs::routes();
    routes.extend(reports::routes());
    routes.extend(uploads::routes());
    routes.extend(profiles::routes());
    routes.extend(examples::routes());
    routes.extend(live::routes());
    routes.extend(context::routes());
    routes.extend(approvals::routes());
    routes.extend(review::routes());
    routes.extend(deployments::routes());
    routes.extend(watches::routes());
    routes.extend(admin::routes());
    routes.extend(keys::routes());
    routes.extend(mcp::routes());
    routes
}
