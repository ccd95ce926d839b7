//! One person: a mesh, its skin and its eyeballs.

use std::path::Path;

use anyhow::{Context, Result};

use super::eyeball::Eyeball;
use super::lids::Lids;
use super::photograph::Photograph;
use super::{Colour, HeadModel, Vec2, Vec3};

pub struct Texture {
    pub width: usize,
    pub height: usize,
    pub bgr: Vec<u8>,
}

impl Texture {
    pub fn read(path: &Path) -> Result<Self> {
        let picture = image::open(path)
            .with_context(|| format!("cannot read {}", path.display()))?
            .into_rgb8();
        let bgr = picture.pixels().flat_map(|rgb| [rgb[2], rgb[1], rgb[0]]).collect();
        Ok(Self { width: picture.width() as usize, height: picture.height() as usize, bgr })
    }

    /// With a quarter of its size added on each side.
    pub fn padded(&self) -> Self {
        let sides = [self.width, self.height];
        self.part(sides.map(|side| -(side as isize / 4)), sides.map(|side| side + side / 4 * 2))
    }

    /// A rectangle of it. Outside the picture its edges are repeated.
    pub(super) fn part(&self, [left, top]: [isize; 2], [width, height]: [usize; 2]) -> Self {
        let within = |start: isize, count: usize, side: usize| {
            (0..count).map(move |step| step.saturating_add_signed(start).min(side - 1))
        };
        let mut pixels = Vec::with_capacity(width * height);
        for row in within(top, height, self.height) {
            let line = &self.bgr.as_chunks::<3>().0[row * self.width..];
            pixels.extend(within(left, width, self.width).map(|column| line[column]));
        }
        let bgr = pixels.into_flattened();
        Self { width, height, bgr }
    }

    /// Bilinear, with the edges repeated.
    pub fn at(&self, pixel: Vec2) -> Colour {
        let x = pixel.x.clamp(0.0, self.width as f32 - 1.001);
        let y = pixel.y.clamp(0.0, self.height as f32 - 1.001);
        let (column, row) = (x as usize, y as usize);
        let in_row = |row: usize| {
            let p = &self.bgr[3 * (row * self.width + column)..][..6];
            let colour = |i: usize| Colour::new(p[i].into(), p[i + 1].into(), p[i + 2].into());
            colour(0).lerp(&colour(3), x - column as f32)
        };
        in_row(row).lerp(&in_row(row + 1), y - row as f32) * (1.0 / 255.0)
    }
}

pub struct Head {
    pub(super) vertices: Vec<Vec3>,

    /// Where each vertex lies in the texture, in pixels.
    pub(super) texels: Vec<Vec2>,
    pub(super) texture: Texture,
    pub(super) lids: [Lids; 2],
    pub(super) eyeballs: [Eyeball; 2],
    /// Skin beside each eye, for the part of the lid that the texture does not show.
    pub(super) lid_colours: [Colour; 2],
    /// The gaze that the lids of `vertices` belong to.
    pub(super) rest_gaze: Vec3,
    pub(super) photograph: Option<Photograph>,
}

impl Head {
    pub(super) fn new(
        model: &HeadModel,
        vertices: Vec<Vec3>,
        texels: Vec<Vec2>,
        texture: Texture,
        eyeballs: [Eyeball; 2],
        rest_gaze: Vec3,
    ) -> Self {
        let lids = model.rims.each_ref().map(|rim| Lids::of(rim, &vertices));
        let lid_colours = lids.each_ref().map(|lids| {
            let around = (0..vertices.len()).filter(|&v| {
                let beside =
                    (0.1..0.9).contains(&lids.along(vertices[v].x)) && vertices[v].z > lids.outer.z;
                beside
                    && (-8.0..-3.0).contains(&lids.clearance(&vertices[v]))
                    && !model.in_socket[v]
            });
            let colours: Vec<_> = around.map(|v| texture.at(texels[v])).collect();
            colours.iter().sum::<Colour>() / colours.len().max(1) as f32
        });
        Self { vertices, texels, texture, lids, eyeballs, lid_colours, rest_gaze, photograph: None }
    }

    /// If its portrait has glasses, the one direction from which they look right: their frame
    /// lies on the skin, and from elsewhere would teach a wrong parallax.
    pub fn glasses_seen_from(&self) -> Option<Vec3> {
        self.photograph.as_ref().filter(|photograph| photograph.glasses).map(|_| self.rest_gaze)
    }

    /// Millimetres that a pixel of its portrait covers; zero for a head without one.
    pub fn coarseness(&self) -> f32 {
        self.photograph.as_ref().map_or(0.0, |photograph| photograph.pose.pixel_size())
    }

    /// Between the eyes, where the gaze ray starts.
    pub fn origin(&self) -> Vec3 {
        (self.lids[0].centre() + self.lids[1].centre()) / 2.0
    }
}
