//! Writes the network down in OpenVINO's IR as it runs over [`Node`]s. On a CPU, libtorch's cost
//! for each operator is several times the compact network's arithmetic.

use std::cell::RefCell;
use std::rc::Rc;

use super::Map;
use super::layers::{Conv, Linear, NORM_EPSILON, Norm, Slot};
use super::tensor_file::Array;

/// The two parts of a model: `xml` refers to `weights` by offset.
pub struct Ir {
    pub xml: String,
    pub weights: Vec<u8>,
}

impl Ir {
    pub(super) fn of(
        arrays: &[Array],
        input: [i64; 4],
        forward: impl FnOnce(&Node) -> Node,
    ) -> Self {
        let mut graph = Graph::default();
        let port = graph.add(
            "Parameter",
            &format!(r#"element_type="f32" shape="{}""#, listed(&input)),
            &[],
        );
        for Array { shape, values } in arrays {
            let constant = graph.constant("f32", shape, bytemuck::cast_slice(values));
            graph.slots.push((constant, shape[0]));
        }
        let result = forward(&Node { graph: Rc::new(graph.into()), port, size: input });
        result.then("Result", "", &[]);
        let Graph { layers, edges, weights, .. } = result.graph.take();
        Self {
            xml: format!(
                r#"<net name="P-RAP" version="11"><layers>{layers}</layers><edges>{edges}</edges></net>"#
            ),
            weights,
        }
    }
}

/// A layer's id, and the number of its output port, which follows its inputs'.
type Port = (usize, usize);

#[derive(Default)]
struct Graph {
    count: usize,
    /// Each weight's constant, and the length of its first axis.
    slots: Vec<(Port, i64)>,
    layers: String,
    edges: String,
    weights: Vec<u8>,
}

impl Graph {
    fn add(&mut self, kind: &str, attributes: &str, inputs: &[Port]) -> Port {
        let (id, last, mut ports) = (self.count, inputs.len(), String::new());
        self.count += 1;
        for (port, (layer, from)) in inputs.iter().enumerate() {
            ports += &format!(r#"<port id="{port}"/>"#);
            self.edges += &format!(
                r#"<edge from-layer="{layer}" from-port="{from}" to-layer="{id}" to-port="{port}"/>"#
            );
        }
        let output = if kind == "Result" {
            String::new()
        } else {
            format!(r#"<output><port id="{last}" precision="FP32"/></output>"#)
        };
        // The first set has this layer's inputs in another order.
        let set = if kind == "BatchNormInference" { 5 } else { 1 };
        self.layers += &format!(
            r#"<layer id="{id}" name="{kind}{id}" type="{kind}" version="opset{set}"><data {attributes}/><input>{ports}</input>{output}</layer>"#
        );
        (id, last)
    }

    fn constant(&mut self, kind: &str, shape: &[i64], bytes: &[u8]) -> Port {
        let (shape, offset, size) = (listed(shape), self.weights.len(), bytes.len());
        self.weights.extend(bytes);
        self.weights.resize(self.weights.len().next_multiple_of(8), 0);
        self.add(
            "Const",
            &format!(r#"element_type="{kind}" shape="{shape}" offset="{offset}" size="{size}""#),
            &[],
        )
    }
}

fn listed(numbers: &[i64]) -> String {
    numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(",")
}

pub struct Node {
    graph: Rc<RefCell<Graph>>,
    port: Port,
    size: [i64; 4],
}

impl Node {
    /// A layer with this node as its first input, and of the same size.
    fn then(&self, kind: &str, attributes: &str, others: &[Port]) -> Self {
        let port = self.graph.borrow_mut().add(kind, attributes, &[&[self.port], others].concat());
        Self { graph: Rc::clone(&self.graph), port, size: self.size }
    }

    fn sized(self, size: [i64; 4]) -> Self {
        Self { size, ..self }
    }

    fn weight(&self, slot: Slot) -> Port {
        self.graph.borrow().slots[slot].0
    }

    fn integers(&self, values: &[i64]) -> Port {
        self.graph.borrow_mut().constant(
            "i64",
            &[values.len() as i64],
            bytemuck::cast_slice(values),
        )
    }

    fn reshaped(&self, size: [i64; 4]) -> Self {
        self.then("Reshape", r#"special_zero="false""#, &[self.integers(&size)]).sized(size)
    }

    /// These places along an axis, in this order.
    fn picked(&self, axis: usize, places: impl Iterator<Item = i64>) -> Self {
        let (places, mut size) = (Vec::from_iter(places), self.size);
        size[axis] = places.len() as i64;
        self.then("Gather", "", &[self.integers(&places), self.integers(&[axis as i64])])
            .sized(size)
    }

    fn followed_by(&self, axis: usize, other: &Self) -> Self {
        let mut size = self.size;
        size[axis] += other.size[axis];
        self.then("Concat", &format!(r#"axis="{axis}""#), &[other.port]).sized(size)
    }

    fn times(&self, other: Port, [transpose_a, transpose_b]: [bool; 2]) -> Self {
        self.then(
            "MatMul",
            &format!(r#"transpose_a="{transpose_a}" transpose_b="{transpose_b}""#),
            &[other],
        )
    }

    /// A layer that slides a window, of which every kind here rounds its size up.
    fn windowed(
        &self,
        kind: &str,
        [stride, padding]: [i64; 2],
        attributes: &str,
        others: &[Port],
    ) -> Self {
        let ([batch, channels, rows, columns], pads) = (self.size, listed(&[padding; 2]));
        let attributes = format!(
            r#"strides="{stride},{stride}" pads_begin="{pads}" pads_end="{pads}" {attributes}"#
        );
        let [rows, columns] = [rows, columns].map(|side| (side + stride - 1) / stride);
        self.then(kind, &attributes, others).sized([batch, channels, rows, columns])
    }
}

impl Map for Node {
    fn channels_first(&self) -> Self {
        let [batch, rows, columns, channels] = self.size;
        self.then("Transpose", "", &[self.integers(&[0, 3, 1, 2])])
            .sized([batch, channels, rows, columns])
    }

    fn halves(&self) -> Self {
        let width = self.size[3];
        self.picked(3, 0..width / 2).followed_by(0, &self.picked(3, (width / 2..width).rev()))
    }

    fn joined(&self) -> Self {
        let [batch, .., width] = self.size;
        let right = self.picked(0, batch / 2..batch).picked(3, (0..width).rev());
        self.picked(0, 0..batch / 2).followed_by(3, &right)
    }

    fn conv(&self, layer: &Conv) -> Self {
        let (weight, outputs) = self.graph.borrow().slots[layer.weight];
        let mut plain = self.windowed(
            "Convolution",
            [layer.stride, layer.padding],
            r#"dilations="1,1""#,
            &[weight],
        );
        plain.size[1] = outputs;
        layer.norm.iter().fold(plain, |x, norm| x.normed(norm))
    }

    /// OpenVINO folds it into the convolution before it.
    fn normed(&self, norm: &Norm) -> Self {
        self.then(
            "BatchNormInference",
            &format!(r#"epsilon="{NORM_EPSILON}""#),
            &norm.0.map(|slot| self.weight(slot)),
        )
    }

    fn rectified(self) -> Self {
        self.then("Relu", "", &[])
    }

    fn plus(&self, other: &Self) -> Self {
        self.then("Add", "", &[other.port])
    }

    fn plus_positions(&self, positions: Slot) -> Self {
        self.plus(
            &Self { graph: Rc::clone(&self.graph), port: self.weight(positions), size: self.size }
                .channels_first(),
        )
    }

    fn max_pool(&self) -> Self {
        self.windowed("MaxPool", [2, 1], r#"kernel="3,3" rounding_type="floor""#, &[])
    }

    fn pool(&self) -> Self {
        self.windowed(
            "AvgPool",
            [2, 0],
            r#"kernel="2,2" rounding_type="ceil" exclude-pad="true""#,
            &[],
        )
    }

    fn enlarged_like(&self, other: &Self) -> Self {
        let ([batch, channels, ..], [.., rows, columns]) = (self.size, other.size);
        let nearest = r#"axes="2,3" mode="nearest" align_corners="false" antialias="false" pads_begin="0,0,0,0" pads_end="0,0,0,0""#;
        self.then("Interpolate", nearest, &[self.integers(&[rows, columns])])
            .sized([batch, channels, rows, columns])
    }

    fn attend(&self, heads: i64) -> Self {
        let [batch, channels, rows, columns] = self.size;
        let (width, positions) = (channels / 3, rows * columns);
        let qkv = self.reshaped([batch, 3 * heads, width / heads, positions]);
        let [queries, keys, values] =
            [0, 1, 2].map(|part| qkv.picked(1, part * heads..(part + 1) * heads));
        let scale = self.graph.borrow_mut().constant(
            "f32",
            &[1],
            &((width / heads) as f32).sqrt().recip().to_ne_bytes(),
        );
        let scores = queries.times(keys.port, [true, false]).then("Multiply", "", &[scale]);
        values
            .times(scores.then("Softmax", r#"axis="3""#, &[]).port, [false, true])
            .reshaped([batch, width, rows, columns])
    }

    fn linear(&self, layer: &Linear) -> Self {
        let flat = self.reshaped([1, 1, self.size[0], self.size[1..].iter().product()]);
        flat.times(self.weight(layer.weight), [false, true]).then(
            "Add",
            "",
            &[self.weight(layer.bias)],
        )
    }
}
