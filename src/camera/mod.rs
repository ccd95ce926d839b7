//! The real camera: its intrinsics, its distortion, and the images that it delivers.

mod bayer;
mod calibration_file;
mod capture;
pub mod compressed_depth;
mod depth;
pub mod encoding;
mod frame;
pub mod info;
mod picture_file;

use anyhow::{Result, bail, ensure};
use nalgebra::{Point2, Vector3};
use opencv::calib3d;
use opencv::core::{Mat, Point2d, Point3d, TermCriteria, Vector, no_array};

pub use depth::DepthImage;
pub use frame::{Frame, Tone};
pub use info::CameraInfo;

/// A calibrated camera. Pixel centres have whole coordinates, as in OpenCV and ROS.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    size: [u32; 2],
    focal: [f64; 2],
    centre: [f64; 2],
    /// Pixels to the right for each pixel below the centre: K's skew over its vertical focal length.
    shear: f64,
    lens: Lens,
}

/// What is known of a camera before its first image.
#[derive(Clone, Debug)]
pub enum CameraSource {
    Calibrated(Camera),
    /// K row by row, for images of whatever size they have.
    Intrinsics {
        matrix: Vec<f64>,
        distortion: Vec<f64>,
    },
    /// Horizontal, in degrees.
    FieldOfView(f64),
}

impl CameraSource {
    pub fn for_size(&self, size: [u32; 2]) -> Result<Camera> {
        match self {
            Self::Calibrated(camera) => camera.scaled_to(size),
            Self::Intrinsics { matrix, distortion } => Camera::new(size, matrix, "", distortion),
            Self::FieldOfView(degrees) => Ok(Camera::with_field_of_view(size, *degrees)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Lens {
    Polynomial(Vec<f64>),
    Fisheye(Vec<f64>),
}

impl Lens {
    fn new(model: &str, coefficients: &[f64]) -> Result<Self> {
        ensure!(
            coefficients.iter().all(|c| c.is_finite()),
            "a distortion coefficient is not a number"
        );
        Ok(match (model, coefficients) {
            ("" | "plumb_bob" | "rational_polynomial", _) => {
                ensure!(coefficients.len() <= 14, "more than 14 distortion coefficients");
                let mut padded = coefficients.to_vec();
                padded.resize(14, 0.0);
                Self::Polynomial(padded)
            }
            ("equidistant" | "fisheye", []) => Self::Fisheye(vec![0.0; 4]),
            ("equidistant" | "fisheye", [k1, k2, k3, k4, padding @ ..])
                if padding.iter().all(|zero| *zero == 0.0) =>
            {
                Self::Fisheye(vec![*k1, *k2, *k3, *k4])
            }
            // Orbbec's driver keeps the order of rational_polynomial: k1, k2, p1, p2, k3 to k6.
            ("equidistant", [k1, k2, 0.0, 0.0, k3, k4, 0.0, 0.0]) => {
                Self::Fisheye(vec![*k1, *k2, *k3, *k4])
            }
            _ => bail!(
                "distortion model {model:?} with {} coefficients is not plumb_bob, \
                 rational_polynomial, or equidistant with 4",
                coefficients.len()
            ),
        })
    }
}

fn same_shape(a: [u32; 2], b: [u32; 2]) -> bool {
    let aspect = |[width, height]: [u32; 2]| f64::from(width) / f64::from(height);
    (aspect(a) / aspect(b) - 1.0).abs() < 0.01
}

impl Camera {
    /// From the fields of a ROS calibration; `matrix` is K, row by row.
    pub fn new(size: [u32; 2], matrix: &[f64], model: &str, distortion: &[f64]) -> Result<Self> {
        let &[fx, skew, cx, _, fy, cy, _, _, _] = matrix else {
            bail!("the camera matrix has {} numbers, not 9", matrix.len());
        };
        ensure!(
            matrix.iter().all(|k| k.is_finite()),
            "the camera matrix holds what is not a number"
        );
        ensure!(size[0] > 0 && size[1] > 0, "the calibration has no image size");
        // Drivers without a calibration send zeros, or the identity.
        let side = f64::from(size[0].max(size[1]));
        ensure!(
            [fx, fy].iter().all(|focal| (0.1..1000.0).contains(&(focal / side))),
            "the camera matrix has no usable focal length: the camera is not calibrated"
        );
        ensure!(
            cx.abs().max(cy.abs()) < 10.0 * side,
            "the principal point is far outside the image"
        );
        ensure!(skew.abs() < fy, "the camera matrix has a skew of over 45°");
        let lens = Lens::new(model, distortion)?;
        Ok(Self { size, focal: [fx, fy], centre: [cx, cy], shear: skew / fy, lens })
    }

    /// An ideal camera with this horizontal field of view.
    pub fn with_field_of_view(size: [u32; 2], fov_deg: f64) -> Self {
        let focal = f64::from(size[0]) / 2.0 / (fov_deg.to_radians() / 2.0).tan();
        Self {
            size,
            focal: [focal; 2],
            centre: size.map(|side| (f64::from(side) - 1.0) / 2.0),
            shear: 0.0,
            lens: Lens::Polynomial(vec![0.0; 4]),
        }
    }

    /// The same camera for images that were scaled to `size`.
    pub fn scaled_to(&self, size: [u32; 2]) -> Result<Self> {
        ensure!(
            same_shape(size, self.size),
            "the calibration is for {} x {} pixels, which is not the shape of the {} x {} image",
            self.size[0],
            self.size[1],
            size[0],
            size[1]
        );
        Ok(self.stretched_to(size))
    }

    /// The same camera for images that were stretched to `size`, whatever its shape.
    pub fn stretched_to(&self, size: [u32; 2]) -> Self {
        self.stretched(size, [0, 1].map(|i| f64::from(size[i]) / f64::from(self.size[i])))
    }

    /// The same camera with so many pixels joined into one, along x and y.
    fn binned(&self, binning: [u32; 2]) -> Self {
        self.stretched(
            [0, 1].map(|i| self.size[i] / binning[i]),
            binning.map(|n| 1.0 / f64::from(n)),
        )
    }

    fn stretched(&self, size: [u32; 2], scale: [f64; 2]) -> Self {
        Self {
            size,
            focal: [0, 1].map(|i| self.focal[i] * scale[i]),
            centre: [0, 1].map(|i| (self.centre[i] + 0.5) * scale[i] - 0.5),
            shear: self.shear * scale[0] / scale[1],
            lens: self.lens.clone(),
        }
    }

    /// The same camera for the part of its image with this corner and size.
    pub fn cropped(&self, corner: [u32; 2], size: [u32; 2]) -> Self {
        Self { size, centre: [0, 1].map(|i| self.centre[i] - f64::from(corner[i])), ..self.clone() }
    }

    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn focal(&self) -> f64 {
        self.focal[0]
    }

    /// The principal point.
    pub fn centre(&self) -> [f64; 2] {
        self.centre
    }

    pub fn sees(&self, pixel: &Point2<f64>) -> bool {
        (0..2).all(|i| (0.0..f64::from(self.size[i])).contains(&pixel[i]))
    }

    /// The pixels at which points of the optical frame appear.
    pub fn project(&self, points: &[Vector3<f64>]) -> Result<Vec<Point2<f64>>> {
        let points: Vector<Point3d> = points.iter().map(|p| Point3d::new(p.x, p.y, p.z)).collect();
        let (matrix, zero) = (self.matrix()?, Vector::from_slice(&[0.0f64; 3]));
        let mut pixels = Vector::<Point2d>::new();
        match &self.lens {
            Lens::Polynomial(d) => {
                let d = Vector::from_slice(d);
                calib3d::project_points_def(&points, &zero, &zero, &matrix, &d, &mut pixels)?
            }
            Lens::Fisheye(d) => {
                let d = Vector::from_slice(d);
                calib3d::fisheye_project_points_vec_def(
                    &points,
                    &mut pixels,
                    &zero,
                    &zero,
                    &matrix,
                    &d,
                )?
            }
        }
        Ok(pixels.as_slice().iter().map(|p| Point2::new(p.x + self.skew_at(p.y), p.y)).collect())
    }

    /// The unit vectors along which these pixels look.
    pub fn rays(&self, pixels: &[Point2<f64>]) -> Result<Vec<Vector3<f64>>> {
        let pixels: Vector<Point2d> =
            pixels.iter().map(|p| Point2d::new(p.x - self.skew_at(p.y), p.y)).collect();
        let (matrix, none) = (self.matrix()?, no_array());
        let mut ideal = Vector::<Point2d>::new();
        match &self.lens {
            Lens::Polynomial(d) => {
                // OpenCV's default of 5 steps is pixels off in the corners of a wide lens.
                let steps = TermCriteria::new(opencv::core::TermCriteria_COUNT, 40, 0.0)?;
                let d = Vector::from_slice(d);
                calib3d::undistort_points_iter(
                    &pixels, &mut ideal, &matrix, &d, &none, &none, steps,
                )?
            }
            Lens::Fisheye(d) => calib3d::fisheye_undistort_points_def(
                &pixels,
                &mut ideal,
                &matrix,
                &Vector::from_slice(d),
            )?,
        }
        Ok(ideal.iter().map(|p| Vector3::new(p.x, p.y, 1.0).normalize()).collect())
    }

    /// How far the skew moves this row to the right. OpenCV's functions leave it out.
    fn skew_at(&self, row: f64) -> f64 {
        self.shear * (row - self.centre[1])
    }

    fn matrix(&self) -> Result<Mat> {
        let ([fx, fy], [cx, cy]) = (self.focal, self.centre);
        Ok(Mat::from_slice_2d(&[[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])?)
    }
}
