//! The page's timelines and heat maps, as SVG.

use std::ops::Range;

use anyhow::Result;
use nalgebra::Vector2;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::printable;
use crate::io::study::{HeatMap, Span};

const FONT: (&str, u32) = ("sans-serif", 15);
/// A timeline has so many steps however long it is, which keeps the page small.
const STEPS: usize = 400;
/// A step is drawn in one of so many shades, by how much of it is covered.
const SHADES: f64 = 5.0;
const LANE_HEIGHT: u32 = 22;
const LONGEST_LABEL: usize = 20;
/// From this many seconds on, a timeline is labelled in minutes.
const LONG_TIMELINE: f64 = 300.0;
/// Pixels along the longer edge of a heat map.
const MAP_SIDE: f64 = 560.0;

/// One row of a timeline.
pub struct Lane<'a> {
    pub name: &'a str,
    pub colour: RGBColor,
    pub spans: Vec<&'a Span>,
}

fn svg(
    size: (u32, u32),
    draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>,
) -> Result<String> {
    let mut text = String::new();
    {
        let root = SVGBackend::with_string(&mut text, size).into_drawing_area();
        draw(&root)?;
        root.present()?;
    }
    Ok(text)
}

fn label(name: &str) -> String {
    let name = printable(name);
    match name.char_indices().nth(LONGEST_LABEL) {
        Some((cut, _)) => format!("{}…", &name[..cut]),
        None => name,
    }
}

/// Adding zero turns -0 into 0.
fn tick(at: &f64) -> String {
    ((at * 1e3).round() / 1e3 + 0.0).to_string()
}

/// Its axis counts from the start of `time`.
pub fn timeline(lanes: &[Lane], time: Range<f64>) -> Result<String> {
    let seconds = (time.end - time.start).max(0.1);
    let (unit, length) =
        if seconds < LONG_TIMELINE { ("s", seconds) } else { ("min", seconds / 60.0) };
    svg((1000, LANE_HEIGHT * lanes.len() as u32 + 30), |root| {
        let mut chart = ChartBuilder::on(root)
            .margin_left(170)
            .margin_right(30)
            .x_label_area_size(28)
            .build_cartesian_2d(0.0..length, lanes.len() as f64..0.0)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(FONT)
            .x_label_formatter(&|at| format!("{} {unit}", tick(at)))
            .draw()?;
        for (row, lane) in lanes.iter().enumerate() {
            let corner =
                |step: usize, down: f64| (length * step as f64 / STEPS as f64, row as f64 + down);
            let mut first = 0;
            for run in shades(&lane.spans, time.start, seconds).chunk_by(|a, b| a == b) {
                if run[0] > 0.0 {
                    let corners = [corner(first, 0.15), corner(first + run.len(), 0.85)];
                    chart
                        .draw_series([Rectangle::new(corners, lane.colour.mix(run[0]).filled())])?;
                }
                first += run.len();
            }
            let (x, y) = chart.backend_coord(&corner(0, 0.5));
            let style = TextStyle::from(FONT).pos(Pos::new(HPos::Right, VPos::Center));
            root.draw(&Text::new(label(lane.name), (x - 8, y), style))?;
        }
        Ok(())
    })
}

/// The share of each step that the spans cover, rounded up so that a short one still shows.
fn shades(spans: &[&Span], start: f64, seconds: f64) -> Vec<f64> {
    let mut covered = vec![0.0; STEPS];
    for span in spans {
        let [from, to] = [span.start, span.end].map(|time| (time - start) / seconds * STEPS as f64);
        // A blink of one frame has no length.
        let to = to.max(from + 1e-3);
        let steps = covered.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize);
        for (step, share) in steps {
            *share += to.min(step as f64 + 1.0) - from.max(step as f64);
        }
    }
    covered.into_iter().map(|share| (share.min(1.0) * SHADES).ceil() / SHADES).collect()
}

/// With a mark for each object on it.
pub fn heat_map(map: &HeatMap) -> Result<String> {
    let pixels = (map.size / map.size.max() * MAP_SIDE).map(|side| side.max(100.0) as u32);
    let (half, most) = (map.size / 2.0, map.seconds.max());
    svg((pixels.x + 200, pixels.y + 60), |root| {
        let (left, right) = root.split_horizontally(pixels.x + 80);
        let mut chart = ChartBuilder::on(&left)
            .margin(10)
            .x_label_area_size(40)
            .y_label_area_size(60)
            .build_cartesian_2d(-half.x..half.x, -half.y..half.y)?;
        let mut axes = chart.configure_mesh();
        axes.x_label_formatter(&tick).y_label_formatter(&tick);
        axes.disable_mesh()
            .label_style(FONT)
            .y_labels(6)
            .x_desc("metres from the middle")
            .draw()?;
        chart.plotting_area().fill(&heat(0.0))?;
        let (columns, rows) = map.seconds.shape();
        let corner = |column: usize, row: usize| {
            let shares = Vector2::new(column as f64 / columns as f64, row as f64 / rows as f64);
            let at = shares.component_mul(&map.size) - half;
            (at.x, at.y)
        };
        let cells = (0..columns).flat_map(|column| (0..rows).map(move |row| (column, row)));
        chart.draw_series(cells.filter(|cell| map.seconds[*cell] > 0.0).map(|(column, row)| {
            let colour = heat(map.seconds[(column, row)] / most);
            Rectangle::new([corner(column, row), corner(column + 1, row + 1)], colour.filled())
        }))?;
        chart.draw_series(map.objects().map(|(name, at)| {
            let side = if at.x > 0.0 { HPos::Right } else { HPos::Left };
            let style = TextStyle::from(FONT).color(&WHITE).pos(Pos::new(side, VPos::Bottom));
            EmptyElement::at((at.x, at.y))
                + Circle::new((0, 0), 6, WHITE.stroke_width(2))
                + Text::new(label(name), (0, -8), style)
        }))?;
        colour_bar(&right, most)
    })
}

/// The root, because a few cells hold most of the time.
fn heat(share: f64) -> RGBColor {
    ViridisRGB::get_color(share.sqrt())
}

fn colour_bar(area: &DrawingArea<SVGBackend, Shift>, most: f64) -> Result<()> {
    const BANDS: u32 = 50;
    let mut bar = ChartBuilder::on(area)
        .margin(10)
        .margin_bottom(50)
        .right_y_label_area_size(85)
        .build_cartesian_2d(0.0..1.0, 0.0..most)?;
    let seconds = |at: &f64| format!("{at:.*}", if most < 1.0 { 3 } else { 1 });
    let mut axis = bar.configure_mesh();
    axis.disable_mesh()
        .y_label_formatter(&seconds)
        .label_style(FONT)
        .y_labels(5)
        .y_desc("seconds in a cell")
        .draw()?;
    bar.draw_series((0..BANDS).map(|band| {
        let [low, high] = [band, band + 1].map(|edge| f64::from(edge) / f64::from(BANDS));
        Rectangle::new([(0.0, low * most), (1.0, high * most)], heat(low).filled())
    }))?;
    Ok(())
}
