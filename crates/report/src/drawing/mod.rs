//! Lays a chart out as lines, marks and text, once for the page and the PDF.
//!
//! Series differ in the shape of their marks and are labelled directly, so nothing depends on colour.

mod course;
mod plot;
mod quantities;
pub(crate) mod shapes;
mod shares;

use self::shapes::Drawing;
use crate::chart::Chart;

pub(crate) fn draw(chart: &Chart) -> Drawing {
    match chart {
        Chart::Intervals { measures, series } => shares::intervals(measures, series),
        Chart::Timeline {
            label,
            points,
            marked,
        } => quantities::timeline(label, points, *marked),
        Chart::Bars { label, bars } => quantities::bars(label, bars),
        Chart::Matrix {
            caption,
            columns,
            rows,
        } => shares::matrix(caption, columns, rows),
        Chart::Reliability { points, answers } => plot::reliability(points, *answers),
        Chart::TradeOff {
            points,
            limit,
            attacks,
        } => plot::trade_off(points, *limit, *attacks),
        Chart::Course {
            label,
            curves,
            limit,
            marks,
        } => course::course(label, curves, *limit, marks),
    }
}
