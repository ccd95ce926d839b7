//! The ways in which one side of a face is bent: ICT's expressions, and shapes that it lacks.

use anyhow::Result;

use super::lids::Lids;
use super::{Vec3, bell};

#[derive(Clone, Copy, strum::EnumCount, strum::EnumIter)]
pub enum Shape {
    LookDown,
    LookUp,
    LookIn,
    LookOut,
    Blink,
    Wide,
    Squint,
    BrowDown,
    BrowInnerUp,
    BrowOuterUp,
    /// The upper lid comes down near the nose only, as under an epicanthic fold.
    InnerFold,
    /// The top of the upper lid's arch moves outward.
    Arch,
    /// The inner corner is a millimetre lower, as where that fold covers it.
    CornerDrop,
    /// The outer corner is a millimetre higher.
    Slant,
    /// The outer corner is a millimetre farther out.
    Lengthen,
    /// The lids are a millimetre farther forward between their corners, as over a prominent eye.
    Protrude,
    /// The brow and the bridge of the nose stand out less.
    Flatten,
}

impl Shape {
    /// How it moves each vertex of the `neutral` head. `ict` gives ICT's shapes by name.
    pub fn offsets<'a>(
        self,
        neutral: &[Vec3],
        lids: &Lids,
        ict: impl Fn(&str) -> Result<&'a [Vec3]>,
    ) -> Result<Vec<Vec3>> {
        let near = |vertex: &Vec3, point: Vec3, width: f32| {
            bell((vertex - point).component_mul(&Vec3::new(1.0, 1.0, 0.5)).norm(), width)
        };
        let computed = |offset: &dyn Fn(&Vec3) -> Vec3| neutral.iter().map(offset).collect();
        let blink = ict("eyeBlink")?;
        let part_of_blink = |share: &dyn Fn(f32) -> f32| {
            neutral.iter().zip(blink).map(|(v, offset)| offset * share(lids.along(v.x))).collect()
        };
        let outward = lids.outer.x.signum();
        Ok(match self {
            Self::LookDown => ict("eyeLookDown")?.to_vec(),
            Self::LookUp => ict("eyeLookUp")?.to_vec(),
            Self::LookIn => ict("eyeLookIn")?.to_vec(),
            Self::LookOut => ict("eyeLookOut")?.to_vec(),
            Self::Blink => blink.to_vec(),
            Self::Wide => ict("eyeWide")?.to_vec(),
            Self::Squint => ict("eyeSquint")?.to_vec(),
            Self::BrowDown => ict("browDown")?.to_vec(),
            Self::BrowInnerUp => ict("browInnerUp")?.to_vec(),
            Self::BrowOuterUp => ict("browOuterUp")?.to_vec(),
            Self::InnerFold => part_of_blink(&|along| bell(along - 0.15, 0.19)),
            Self::Arch => part_of_blink(&|along| 0.5 * (0.5 - along)),
            Self::CornerDrop => {
                computed(&|v| Vec3::new(0.5 * outward, -1.0, 0.8) * near(v, lids.inner, 4.0))
            }
            Self::Slant => computed(&|v| Vec3::y() * near(v, lids.outer, 7.0)),
            Self::Lengthen => computed(&|v| Vec3::x() * outward * near(v, lids.outer, 6.0)),
            Self::Protrude => computed(&|v| {
                let offset = (v - lids.centre()).component_div(&Vec3::new(11.0, 14.0, 30.0));
                Vec3::z() * bell(offset.norm_squared(), 0.7)
            }),
            Self::Flatten => computed(&|v| {
                let standing_out = (v.z - lids.upper(0.5).z - 2.0).max(0.0);
                Vec3::z() * -0.5 * standing_out * near(v, lids.inner + Vec3::y() * 8.0, 35.0)
            }),
        })
    }
}
