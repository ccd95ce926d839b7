//! A recording as an ELAN annotation file, in format 3.0.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::printable;
use crate::io::study::{Participant, Recording, Span, SpanKind};

const LINGUISTIC_TYPE: &str = "gaze";
/// The characters of a path that would be taken for a URL's own syntax.
const URL_SYNTAX: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?');

/// What follows a face's id in the name of a tier, and what the tier holds.
const TIERS: [(&str, &[SpanKind]); 4] = [
    ("", &[SpanKind::RobotLook, SpanKind::ObjectLook]),
    (" engagement", &[SpanKind::Engagement]),
    (" fixations", &[SpanKind::Fixation]),
    (" blinks", &[SpanKind::Blink]),
];

struct Tier {
    name: String,
    participant: String,
    annotations: Vec<Annotation>,
}

struct Annotation {
    /// Its start and end on the video's clock.
    milliseconds: [u64; 2],
    value: String,
}

impl Annotation {
    fn new(span: &Span, zero: f64) -> Self {
        let [start, end] = [span.start, span.end].map(|time| ((time - zero) * 1e3).round() as u64);
        let value = match (&span.target, span.kind) {
            (Some(target), _) => target,
            (None, SpanKind::RobotLook) => "robot",
            (None, kind) => kind.name(),
        };
        // ELAN has no annotations without a length.
        Self { milliseconds: [start, end.max(start.saturating_add(1))], value: printable(value) }
    }
}

/// ELAN allows no overlap within a tier, so a span that begins too early goes to a further one.
fn tiers_of(person: &Participant, zero: f64) -> Vec<Tier> {
    let (spans, participant, mut tiers) = (person.spans(), printable(&person.id), Vec::new());
    for (suffix, kinds) in TIERS {
        // Everybody has a tier for looks, even an empty one.
        let mut lanes = Vec::from_iter(suffix.is_empty().then(Vec::<Annotation>::new));
        for span in spans.iter().filter(|span| kinds.contains(&span.kind)) {
            let annotation = Annotation::new(span, zero);
            let is_over = |last: &Annotation| last.milliseconds[1] <= annotation.milliseconds[0];
            match lanes.iter_mut().find(|lane| lane.last().is_none_or(is_over)) {
                Some(lane) => lane.push(annotation),
                None => lanes.push(vec![annotation]),
            }
        }
        tiers.extend(lanes.into_iter().zip(1..).map(|(annotations, number)| {
            let number = if number > 1 { format!(" {number}") } else { String::new() };
            let name = format!("{participant}{suffix}{number}");
            Tier { name, participant: participant.clone(), annotations }
        }));
    }
    tiers
}

/// For a file in `folder`, which must exist.
pub fn document(recording: &Recording, folder: &Path) -> Result<Vec<u8>> {
    let tiers: Vec<_> =
        recording.people().flat_map(|person| tiers_of(person, recording.zero)).collect();
    let date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("ANNOTATION_DOCUMENT")
        .with_attributes([
            ("AUTHOR", "prap-gaze"),
            ("DATE", &date),
            ("FORMAT", "3.0"),
            ("VERSION", "3.0"),
            ("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance"),
            ("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"),
        ])
        .write_inner_content(|xml| {
            xml.create_element("HEADER")
                .with_attributes([("MEDIA_FILE", ""), ("TIME_UNITS", "milliseconds")])
                .write_inner_content(|xml| {
                    recording.video.iter().try_for_each(|video| media(xml, video, folder))
                })?;
            xml.create_element("TIME_ORDER").write_inner_content(|xml| time_slots(xml, &tiers))?;
            let mut first = 0;
            for one in &tiers {
                tier(xml, one, first)?;
                first += one.annotations.len();
            }
            let kind = [("LINGUISTIC_TYPE_ID", LINGUISTIC_TYPE), ("TIME_ALIGNABLE", "true")];
            empty(xml, "LINGUISTIC_TYPE", kind)
        })?;
    Ok(xml.into_inner())
}

type Xml = Writer<Vec<u8>>;

fn empty<const N: usize>(xml: &mut Xml, name: &str, fields: [(&str, &str); N]) -> io::Result<()> {
    xml.create_element(name).with_attributes(fields).write_empty().map(drop)
}

/// The relative link still holds when the report and the video are moved together.
fn media(xml: &mut Xml, video: &Path, folder: &Path) -> io::Result<()> {
    let video = video.canonicalize().or_else(|_| std::path::absolute(video))?;
    let folder = folder.canonicalize()?;
    let shared = video.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    let relative: PathBuf = up.chain(video.iter().skip(shared)).collect();
    let url = |path: &Path| percent_encode(path.as_os_str().as_bytes(), URL_SYNTAX).to_string();
    let is_mp4 = video.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mp4"));
    let fields = [
        ("MEDIA_URL", &*format!("file://{}", url(&video))),
        ("RELATIVE_MEDIA_URL", &*format!("./{}", url(&relative))),
        ("MIME_TYPE", if is_mp4 { "video/mp4" } else { "video/*" }),
    ];
    empty(xml, "MEDIA_DESCRIPTOR", fields)
}

/// The id of an annotation's start (0) or end (1). Annotations are counted through all tiers.
fn slot_id(annotation: usize, end: usize) -> String {
    format!("ts{}", 2 * annotation + end + 1)
}

fn time_slots(xml: &mut Xml, tiers: &[Tier]) -> io::Result<()> {
    let annotations = tiers.iter().flat_map(|tier| &tier.annotations).enumerate();
    let mut slots: Vec<_> = annotations
        .flat_map(|(index, annotation)| {
            [0, 1].map(|end| (annotation.milliseconds[end], index, end))
        })
        .collect();
    slots.sort_unstable();
    slots.into_iter().try_for_each(|(time, index, end)| {
        let (id, time) = (slot_id(index, end), time.to_string());
        empty(xml, "TIME_SLOT", [("TIME_SLOT_ID", &id), ("TIME_VALUE", &time)])
    })
}

/// `first` is the number of annotations in the tiers before it.
fn tier(xml: &mut Xml, tier: &Tier, first: usize) -> io::Result<()> {
    let aligned = |xml: &mut Xml, index: usize, value: &str| {
        xml.create_element("ALIGNABLE_ANNOTATION")
            .with_attributes([
                ("ANNOTATION_ID", &*format!("a{}", index + 1)),
                ("TIME_SLOT_REF1", &*slot_id(index, 0)),
                ("TIME_SLOT_REF2", &*slot_id(index, 1)),
            ])
            .write_inner_content(|xml| {
                let element = xml.create_element("ANNOTATION_VALUE");
                element.write_text_content(BytesText::new(value)).map(drop)
            })
            .map(drop)
    };
    xml.create_element("TIER")
        .with_attributes([
            ("TIER_ID", &*tier.name),
            ("PARTICIPANT", &*tier.participant),
            ("LINGUISTIC_TYPE_REF", LINGUISTIC_TYPE),
        ])
        .write_inner_content(|xml| {
            (first..).zip(&tier.annotations).try_for_each(|(index, annotation)| {
                xml.create_element("ANNOTATION")
                    .write_inner_content(|xml| aligned(xml, index, &annotation.value))
                    .map(drop)
            })
        })
        .map(drop)
}
