//! `looks.csv` and `people.csv`.

use anyhow::Result;

use crate::attention::Target;
use crate::io::study::{Participant, Span, SpanKind, Study};
use crate::io::table::{Cell, Table};

type SpanColumn = (&'static str, fn(&Span) -> Cell);

const SPAN_COLUMNS: &[SpanColumn] = &[
    ("kind", |span| span.kind.name().into()),
    ("target", |span| span.target.as_deref().into()),
    ("start", |span| span.start.into()),
    ("end", |span| span.end.into()),
    ("duration", |span| span.duration().into()),
    ("probability", |span| span.probability.into()),
    ("picked_at", |span| span.picked_at.into()),
];

type PersonColumn = (&'static str, fn(&Participant) -> Option<f64>);

const PERSON_COLUMNS: &[PersonColumn] = &[
    ("first_seen", |person| Some(person.first_seen)),
    ("last_seen", |person| Some(person.last_seen)),
    ("time_in_view", |person| Some(person.time_in_view())),
    ("frames", |person| Some(person.frames as f64)),
    ("share_without_ray", |person| Some(person.share_without_ray())),
    ("robot_share", |person| person.share(person.looks_at(None))),
    ("engaged_share", |person| person.share(person.spans_of(SpanKind::Engagement))),
    ("time_to_first_look", Participant::time_to_first_look),
    ("time_to_robot_look", |person| person.time_to(person.looks_at(None))),
    ("robot_looks", |person| count(person, SpanKind::RobotLook)),
    ("object_looks", |person| count(person, SpanKind::ObjectLook)),
    ("picks", |person| Some(person.picks() as f64)),
    ("fixations", |person| count(person, SpanKind::Fixation)),
    ("blinks", |person| count(person, SpanKind::Blink)),
];

fn count(person: &Participant, kind: SpanKind) -> Option<f64> {
    Some(person.spans_of(kind).count() as f64)
}

/// Every table starts with these, by which they are joined.
const KEYS: [&str; 2] = ["source", "face"];

pub fn looks(study: &Study) -> Result<Vec<u8>> {
    let names = SPAN_COLUMNS.iter().map(|(name, _)| *name);
    let mut table = Table::new(Vec::new(), KEYS.into_iter().chain(names))?;
    for recording in &study.recordings {
        for face in &recording.faces {
            let keys = [&recording.source, &face.id].map(|key| Cell::Text(key));
            for span in face.spans().into_iter().filter(|span| span.kind != SpanKind::InView) {
                table
                    .row(keys.into_iter().chain(SPAN_COLUMNS.iter().map(|(_, cell)| cell(span))))?;
            }
        }
    }
    table.into_bytes()
}

pub fn people(study: &Study) -> Result<Vec<u8>> {
    let shares = study.targets.iter().map(|target| format!("share_on_{}", target.name));
    let delays = study.objects().map(|object| format!("time_to_look_at_{}", object.name));
    let of_targets: Vec<_> = shares.chain(delays).collect();
    let names = PERSON_COLUMNS.iter().map(|(name, _)| *name);
    let names = KEYS.into_iter().chain(names).chain(of_targets.iter().map(String::as_str));
    let mut table = Table::new(Vec::new(), names)?;
    for recording in &study.recordings {
        for person in recording.people() {
            let keys = [&recording.source, &person.id].map(|key| Cell::Text(key));
            let delay = |object: &Target| person.time_to(person.looks_at(Some(&object.name)));
            let numbers = (PERSON_COLUMNS.iter().map(|(_, number)| number(person)))
                .chain(study.targets.iter().map(|target| person.share_on(target)))
                .chain(study.objects().map(delay));
            table.row(keys.into_iter().chain(numbers.map(Cell::from)))?;
        }
    }
    table.into_bytes()
}
