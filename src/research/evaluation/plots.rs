//! Maps of the mean error over the angles of the gaze and of the head, as SVG.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::Outcome;
use crate::geometry::Angles;

/// The error at the darkest end of the colours, in degrees.
const WORST_DEG: f64 = 15.0;

/// The maps over the angles of the gaze and of the head.
pub fn plot_paths(folder: &Path) -> [PathBuf; 2] {
    ["error_by_gaze.svg", "error_by_head.svg"].map(|name| folder.join(name))
}

pub fn write_plots(outcomes: &[Outcome], folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let subjects = [("gaze", Outcome::truth as fn(&_) -> _), ("head", Outcome::head)];
    for ((name, angles), path) in subjects.into_iter().zip(plot_paths(folder)) {
        let errors: Vec<_> =
            outcomes.iter().filter_map(|face| angles(face).zip(face.error_deg())).collect();
        // Through a string, because plotters does not report a file that it failed to write.
        let mut svg = String::new();
        (plot(&errors, name, &mut svg).and_then(|()| Ok(std::fs::write(&path, svg)?)))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn plot(errors: &[(Angles, f64)], name: &str, svg: &mut String) -> Result<()> {
    ensure!(!errors.is_empty(), "no face has both a ray and a label");
    let widest = errors
        .iter()
        .map(|(at, _)| at.pitch.abs().max(at.yaw.abs()))
        .fold(0.0, f64::max)
        .to_degrees();
    let step = 5.0 * (widest / 40.0).ceil().max(1.0);
    let mut cells = BTreeMap::<[i32; 2], Vec<f64>>::new();
    for (at, error) in errors {
        cells
            .entry([at.yaw, at.pitch].map(|angle| (angle.to_degrees() / step).round() as i32))
            .or_default()
            .push(*error);
    }
    let (root, reach) =
        (SVGBackend::with_string(svg, (720, 720)).into_drawing_area(), widest + step);
    root.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&root)
        .caption(format!("Mean error by the angles of the {name}, in degrees"), ("sans-serif", 22))
        .margin(12)
        .set_left_and_bottom_label_area_size(48)
        .build_cartesian_2d(-reach..reach, -reach..reach)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc("yaw, toward the image's left")
        .y_desc("pitch, up")
        .draw()?;
    for (cell, errors) in cells {
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let corner = |offset: f64| {
            ((f64::from(cell[0]) + offset) * step, (f64::from(cell[1]) + offset) * step)
        };
        let colour = ViridisRGB::get_color(1.0 - (mean / WORST_DEG).min(1.0));
        let ink = if mean > WORST_DEG / 2.0 { &WHITE } else { &BLACK };
        let style =
            ("sans-serif", 14).into_font().color(ink).pos(Pos::new(HPos::Center, VPos::Center));
        chart.draw_series([Rectangle::new([corner(-0.5), corner(0.5)], colour.filled())])?;
        chart.draw_series([Text::new(format!("{mean:.1}"), corner(0.0), style)])?;
    }
    Ok(root.present()?)
}
