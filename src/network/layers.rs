//! The layers, and the list of their weights. They hold no numbers: whatever runs the network does.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Div;

pub const NORM_EPSILON: f64 = 1e-5;

/// A weight's place in its network's list.
pub type Slot = usize;

pub struct Declared {
    pub name: String,
    pub shape: Vec<i64>,
    pub start: Start,
}

/// What a weight is before training.
#[derive(Clone, Copy)]
pub enum Start {
    Kaiming,
    /// With this standard deviation.
    Normal(f64),
    All(f64),
    These(&'static [f32]),
    /// A running statistic, which has no gradient.
    Statistic(f64),
}

/// A prefix for the names of weights, and the list that they go into.
#[derive(Clone)]
pub struct Scope<'a>(pub &'a RefCell<Vec<Declared>>, pub String);

impl<'a, T: Display> Div<T> for &Scope<'a> {
    type Output = Scope<'a>;

    fn div(self, name: T) -> Scope<'a> {
        Scope(self.0, format!("{}{name}.", self.1))
    }
}

impl Scope<'_> {
    pub fn declare(&self, name: &str, shape: &[i64], start: Start) -> Slot {
        let mut list = self.0.borrow_mut();
        list.push(Declared { name: format!("{}{name}", self.1), shape: shape.to_vec(), start });
        list.len() - 1
    }
}

pub struct Conv {
    pub weight: Slot,
    pub norm: Option<Norm>,
    pub stride: i64,
    pub padding: i64,
}

impl Conv {
    /// With batch norm.
    pub fn new(
        [conv, norm]: [Scope; 2],
        inputs: i64,
        outputs: i64,
        kernel: i64,
        stride: i64,
    ) -> Self {
        let weight = conv.declare("weight", &[outputs, inputs, kernel, kernel], Start::Kaiming);
        Self { weight, norm: Some(Norm::new(&norm, outputs, 1.0)), stride, padding: kernel / 2 }
    }

    /// The same, with both layers under one name.
    pub fn named(path: &Scope, inputs: i64, outputs: i64, kernel: i64) -> Self {
        Self::new([path / "conv", path / "bn"], inputs, outputs, kernel, 1)
    }

    /// 1 x 1, without batch norm.
    pub fn pointwise(path: &Scope, inputs: i64, outputs: i64) -> Self {
        Self {
            weight: path.declare("weight", &[outputs, inputs, 1, 1], Start::Kaiming),
            norm: None,
            stride: 1,
            padding: 0,
        }
    }
}

/// Batch norm's gain, bias, mean and variance.
pub struct Norm(pub [Slot; 4]);

impl Norm {
    /// Its output starts with the standard deviation `scale`.
    pub fn new(path: &Scope, channels: i64, scale: f64) -> Self {
        let parts = [
            ("weight", Start::All(scale)),
            ("bias", Start::All(0.0)),
            ("running_mean", Start::Statistic(0.0)),
            ("running_var", Start::Statistic(1.0)),
        ];
        Self(parts.map(|(name, start)| path.declare(name, &[channels], start)))
    }
}

pub struct Linear {
    pub weight: Slot,
    pub bias: Slot,
}
