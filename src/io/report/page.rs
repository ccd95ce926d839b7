//! `report.html`: fills the template `page.html`, which escapes every name.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::Environment;
use minijinja::value::Serde;
use plotters::style::RGBColor;
use serde::Serialize;

use super::plots::{self, Lane};
use crate::attention::Target;
use crate::io::study::{HeatMap, Participant, Recording, SpanKind, Study};

/// Okabe and Ito's colours, which the colour-blind can tell apart.
const ROBOT: RGBColor = RGBColor(0, 158, 115);
const ENGAGED: RGBColor = RGBColor(0, 114, 178);
const OBJECTS: [RGBColor; 4] =
    [RGBColor(230, 159, 0), RGBColor(204, 121, 167), RGBColor(86, 180, 233), RGBColor(213, 94, 0)];
const IN_VIEW: RGBColor = RGBColor(200, 200, 200);
const BLINK: RGBColor = RGBColor(60, 60, 60);

/// The side of a surface that has less of its time than this, such as a table's edge, gets no map.
const LEAST_SIDE_SHARE: f64 = 0.1;

#[derive(Serialize)]
struct Page<'a> {
    version: &'static str,
    stills: usize,
    people: usize,
    totals: Vec<Total<'a>>,
    /// The names of the targets that anybody looked at.
    targets: Vec<&'a str>,
    recordings: Vec<RecordingSection<'a>>,
    surfaces: Vec<SurfaceSection<'a>>,
}

/// Everybody's looks at one thing.
#[derive(Serialize)]
struct Total<'a> {
    name: &'a str,
    people: usize,
    looks: usize,
    picks: usize,
    seconds: f64,
}

#[derive(Serialize)]
struct RecordingSection<'a> {
    source: &'a str,
    seconds: f64,
    people: Vec<PersonSection<'a>>,
}

#[derive(Serialize)]
struct PersonSection<'a> {
    id: &'a str,
    time_in_view: f64,
    time_to_first_look: Option<f64>,
    /// Without a ray, engaged, on the robot, and on each of the page's targets.
    shares: Vec<Option<f64>>,
    jpeg_base64: Option<String>,
    timeline: String,
}

#[derive(Serialize)]
struct SurfaceSection<'a> {
    name: &'a str,
    sides: Vec<Side>,
}

#[derive(Serialize)]
struct Side {
    view: &'static str,
    seconds: f64,
    heat_map: String,
}

pub fn html(study: &Study) -> Result<String> {
    let people: Vec<_> = study.recordings.iter().flat_map(Recording::people).collect();
    let was_seen = |target: &&Target| people.iter().any(|one| one.share_on(target) > Some(0.0));
    let seen: Vec<_> = study.targets.iter().filter(was_seen).collect();
    let objects = seen.iter().filter(|target| !target.is_surface);
    let things = [None].into_iter().chain(objects.map(|object| Some(object.name.as_str())));
    let recordings = study.recordings.iter().map(|recording| recording_section(recording, &seen));
    let surfaces = study.surfaces().map(|surface| surface_section(surface, study));
    let page = Page {
        version: env!("CARGO_PKG_VERSION"),
        stills: study.stills,
        people: people.len(),
        totals: things.map(|target| total(target, &people)).collect(),
        targets: seen.iter().map(|target| target.name.as_str()).collect(),
        recordings: recordings.collect::<Result<_>>()?,
        surfaces: surfaces.collect::<Result<_>>()?,
    };
    let mut templates = Environment::new();
    templates.add_filter("duration", duration);
    templates.add_filter("percent", percent);
    // The name's extension turns escaping on.
    Ok(templates.render_named_str("page.html", include_str!("page.html"), Serde(&page))?)
}

fn duration(seconds: Option<f64>) -> String {
    match seconds {
        None => "–".to_owned(),
        // Adding zero turns the empty sum, -0, into 0.
        Some(seconds) if seconds < 120.0 => format!("{:.1} s", seconds + 0.0),
        Some(seconds) => format!("{:.1} min", seconds / 60.0),
    }
}

fn percent(share: Option<f64>) -> String {
    share.map_or("–".to_owned(), |share| format!("{:.0}%", 100.0 * share + 0.0))
}

fn total<'a>(target: Option<&'a str>, people: &[&Participant]) -> Total<'a> {
    let looks = || people.iter().flat_map(|person| person.looks_at(target));
    Total {
        name: target.unwrap_or("The robot"),
        people: people.iter().filter(|person| person.looks_at(target).next().is_some()).count(),
        looks: looks().count(),
        picks: looks().filter(|look| look.picked_at.is_some()).count(),
        seconds: looks().map(|look| look.duration()).sum(),
    }
}

fn recording_section<'a>(
    recording: &'a Recording,
    targets: &[&Target],
) -> Result<RecordingSection<'a>> {
    let section = |person: &'a Participant| {
        let shares = [
            Some(person.share_without_ray()),
            person.share(person.spans_of(SpanKind::Engagement)),
            person.share(person.looks_at(None)),
        ];
        let on_targets = targets.iter().map(|target| person.share_on(target));
        Ok(PersonSection {
            id: &person.id,
            time_in_view: person.time_in_view(),
            time_to_first_look: person.time_to_first_look(),
            shares: shares.into_iter().chain(on_targets).collect(),
            jpeg_base64: person.thumbnail.jpeg.as_ref().map(|jpeg| BASE64_STANDARD.encode(jpeg)),
            timeline: plots::timeline(&lanes(person, targets), recording.zero..recording.end)?,
        })
    };
    Ok(RecordingSection {
        source: &recording.source,
        seconds: recording.end - recording.zero,
        people: recording.people().map(section).collect::<Result<_>>()?,
    })
}

/// Without the empty ones.
fn lanes<'a>(person: &'a Participant, targets: &[&'a Target]) -> Vec<Lane<'a>> {
    let lane = |name, colour, kind| Lane { name, colour, spans: person.spans_of(kind).collect() };
    let mut lanes = vec![
        lane("engaged", ENGAGED, SpanKind::Engagement),
        lane("robot", ROBOT, SpanKind::RobotLook),
    ];
    for (target, colour) in targets.iter().zip(OBJECTS.into_iter().cycle()) {
        let name = target.name.as_str();
        lanes.push(Lane { name, colour, spans: person.looks_at(Some(name)).collect() });
    }
    lanes.push(lane("blinks", BLINK, SpanKind::Blink));
    lanes.retain(|lane| !lane.spans.is_empty());
    lanes.insert(0, lane("in view", IN_VIEW, SpanKind::InView));
    lanes
}

fn surface_section<'a>(surface: &'a Target, study: &Study) -> Result<SurfaceSection<'a>> {
    let maps = study.heat_maps.get(&surface.name).map_or(&[][..], Vec::as_slice);
    let all: f64 = maps.iter().map(|map| map.seconds.sum()).sum();
    let side = |map: &HeatMap| {
        let heat_map = plots::heat_map(map)?;
        Ok(Side { view: view(map), seconds: map.seconds.sum(), heat_map })
    };
    let shown = maps.iter().filter(|map| map.seconds.sum() > LEAST_SIDE_SHARE * all);
    Ok(SurfaceSection { name: &surface.name, sides: shown.map(side).collect::<Result<_>>()? })
}

fn view(map: &HeatMap) -> &'static str {
    let axis = map.normal.iamax();
    match (axis, map.normal[axis] > 0.0) {
        (0, true) => "from the camera's right",
        (0, false) => "from the camera's left",
        (1, true) => "from below, with the camera at the bottom",
        (1, false) => "from above, with the camera at the bottom",
        (_, true) => "as somebody who faces the camera sees it",
        (_, false) => "as the camera sees it",
    }
}
