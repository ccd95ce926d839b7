//! Renders the demo's clip: a procedural head looks about, at the robot, and at the blue ball.
//!
//!     ./run cargo run --release --example demo_clip -- MATERIAL/ict-facekit demo/clip.mp4

use std::path::Path;

use anyhow::{Result, bail};
use nalgebra::{Point3, Vector3};
use opencv::core::{Mat, Point, Rect, Scalar};
use opencv::imgproc::{self, FILLED, LINE_AA};
use prap_gaze::attention::TargetFile;
use prap_gaze::camera::{Camera, Frame};
use prap_gaze::io::video::VideoWriter;
use prap_gaze::research::synth::{Dice, Head, HeadModel, Placement, Scene, ramp, render};
use prap_gaze::settings::Settings;

const SIZE: [u32; 2] = [640, 480];
const RATE: f32 = 30.0;
const SECONDS: f32 = 9.0;
const EYES: Point3<f64> = Point3::new(0.0, -0.04, 0.75);
const TABLE_EDGE: i32 = 335;
/// The share of each turn of the gaze that the head makes.
const HEAD_SHARE: f64 = 0.35;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [material, output] = &arguments[..] else { bail!("usage: demo_clip ICT_FOLDER OUTPUT") };
    let model = HeadModel::load(material.as_ref())?;
    // No training run draws from a stream of this name.
    let head = Head::procedural(&model, &mut Dice::new(0, "demo", 3));
    let camera = Camera::with_field_of_view(SIZE, Settings::default().camera_fov_deg);
    let targets =
        TargetFile::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("demo/targets.yaml"))?;
    let balls = targets.targets;
    // When the gaze moves, and where to.
    let script = [
        (-1.0, Point3::new(-0.6, -0.15, 0.0)),
        (1.5, Point3::origin()),
        (4.0, balls[0].centre()),
        (4.2, balls[1].centre()),
        (7.0, Point3::new(0.6, -0.2, 0.0)),
    ];
    let aim = |time: f32, lasting: f32| {
        script.iter().fold(script[0].1, |aim, (start, next)| {
            aim.lerp(next, ramp(*start, start + lasting, time).into())
        })
    };

    let mut writer = VideoWriter::new(output.as_ref(), RATE.into())?;
    for frame in 0..(SECONDS * RATE) as u32 {
        let time = frame as f32 / RATE;
        let facing = (-Vector3::z()).slerp(&(aim(time, 0.6) - EYES).normalize(), HEAD_SHARE);
        let place = Placement::new(&head, EYES, &facing);
        let scene = Scene::plain(place.in_head(aim(time, 0.1)));
        let mut picture = render(&model, &head, &scene, &place.viewpoint(camera.focal(), SIZE))
            .to_frame()?
            .to_bgr()?;

        let table = Rect::new(0, TABLE_EDGE, SIZE[0] as i32, SIZE[1] as i32);
        imgproc::rectangle(
            &mut picture,
            table,
            Scalar::new(95.0, 130.0, 165.0, 0.0),
            FILLED,
            LINE_AA,
            0,
        )?;
        for (ball, bgr) in balls.objects().zip([[50.0, 55.0, 215.0], [215.0, 120.0, 45.0]]) {
            let centre = camera.project(&[ball.centre().coords])?[0];
            draw_ball(
                &mut picture,
                [centre.x, centre.y],
                camera.focal() * ball.shape.reach() / ball.centre().z,
                bgr,
            )?;
        }
        writer.write(&Frame::from_bgr(picture)?)?;
    }
    writer.finish()
}

/// Ever smaller and brighter discs, toward the light.
fn draw_ball(picture: &mut Mat, [x, y]: [f64; 2], radius: f64, bgr: [f64; 3]) -> Result<()> {
    for step in 0..30 {
        let inward = f64::from(step) / 30.0;
        let centre =
            Point::new((x + 0.25 * radius * inward) as i32, (y - 0.4 * radius * inward) as i32);
        let [b, g, r] = bgr.map(|value| value * (0.55 + 0.6 * inward.sqrt()));
        imgproc::circle(
            picture,
            centre,
            (radius * (1.0 - inward)) as i32,
            Scalar::new(b, g, r, 0.0),
            FILLED,
            LINE_AA,
            0,
        )?;
    }
    Ok(())
}
