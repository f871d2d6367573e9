//! Lays a chart out as lines, marks and text, at a given width, once for the page and the PDF.
//!
//! Series differ in the shape of their marks and are labelled directly, so nothing depends on colour.

mod course;
mod intervals;
mod matrix;
mod plot;
mod quantities;
pub(crate) mod shapes;

use self::shapes::Drawing;
use crate::chart::Chart;

pub(crate) fn draw(chart: &Chart, width: f32) -> Drawing {
    match chart {
        Chart::Intervals { measures, series } => intervals::intervals(width, measures, series),
        Chart::Timeline {
            label,
            points,
            marked,
        } => quantities::timeline(width, label, points, *marked),
        Chart::Bars { label, bars } => quantities::bars(width, label, bars),
        Chart::Matrix {
            caption,
            columns,
            rows,
        } => matrix::matrix(width, caption, columns, rows),
        Chart::Reliability { points, answers } => plot::reliability(width, points, *answers),
        Chart::TradeOff {
            points,
            limit,
            attacks,
        } => plot::trade_off(width, points, *limit, *attacks),
        Chart::Course {
            label,
            curves,
            limit,
            marks,
        } => course::course(width, label, curves, *limit, marks),
    }
}
