//! The lens model that a calibration file states, under any of the keys that tools use for it.

use anyhow::{Result, bail, ensure};
use serde_yaml::Value;

use super::fields::Fields;

/// Keys whose value names a model, spelt as [`Fields::keys`] gives them.
const MODEL_KEYS: [&str; 8] = [
    "distortionmodel",
    "distortiontype",
    "cameramodel",
    "cameratype",
    "lensmodel",
    "model",
    "modeltype",
    "projectiontype",
];

/// ROS's name for it. All keys that state one must agree.
pub fn of(file: &Fields) -> Result<&'static str> {
    let mut is_fisheye = None;
    for key in file.keys() {
        let stated = match file.get(key)? {
            _ if key == "xi" => bail!("its xi belongs to an omnidirectional model"),
            value if key.contains("fisheye") => Some(flag(value)?),
            Value::String(name) if MODEL_KEYS.contains(&key) => names_fisheye(name)?,
            _ if MODEL_KEYS.contains(&key) => bail!("its lens model is not given by name"),
            _ => None,
        };
        ensure!(
            stated.zip(is_fisheye).is_none_or(|(now, before)| now == before),
            "its keys disagree on whether the lens is a fisheye"
        );
        is_fisheye = is_fisheye.or(stated);
    }
    Ok(if is_fisheye == Some(true) { "equidistant" } else { "plumb_bob" })
}

fn flag(value: &Value) -> Result<bool> {
    match (value.as_bool(), value.as_f64()) {
        (Some(is_set), _) => Ok(is_set),
        (_, Some(number)) => Ok(number != 0.0),
        _ => bail!("its fisheye flag is neither 0 nor 1"),
    }
}

/// `None` for a name that goes with either kind of distortion.
fn names_fisheye(model: &str) -> Result<Option<bool>> {
    Ok(match model.to_lowercase().as_str() {
        "" | "pinhole" | "none" => None,
        "plumb_bob" | "rational_polynomial" | "radtan" | "radial-tangential" => Some(false),
        "equidistant" | "equi" | "fisheye" | "kannala_brandt" => Some(true),
        _ => bail!(
            "its lens model {model:?} is not one of pinhole, plumb_bob, radtan, \
             rational_polynomial and equidistant"
        ),
    })
}
