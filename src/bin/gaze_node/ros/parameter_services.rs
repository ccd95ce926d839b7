//! ROS's six parameter services and `/parameter_events`. r2r's own have no ranges and no events,
//! and check an atomic change one value at a time.

use std::collections::BTreeSet;

use anyhow::Result;
use r2r::rcl_interfaces::msg::{
    ListParametersResult, Parameter, ParameterDescriptor, ParameterEvent, ParameterValue,
    SetParametersResult,
};
use r2r::rcl_interfaces::srv::{
    DescribeParameters, GetParameterTypes, GetParameters, ListParameters, SetParameters,
    SetParametersAtomically,
};
use r2r::{Node, Publisher, QosProfile};

use super::requests::Requests;
use super::{log, stamp};

/// A node's parameters.
pub trait ParameterStore {
    fn all(&self) -> Vec<(ParameterDescriptor, ParameterValue)>;
    /// Makes all of the changes, or none.
    fn change(&mut self, changes: &[Parameter]) -> Result<()>;
}

pub struct ParameterServices {
    node_name: String,
    describe: Requests<DescribeParameters::Service>,
    get_types: Requests<GetParameterTypes::Service>,
    get: Requests<GetParameters::Service>,
    list: Requests<ListParameters::Service>,
    set: Requests<SetParameters::Service>,
    set_atomically: Requests<SetParametersAtomically::Service>,
    events: Publisher<ParameterEvent>,
}

impl ParameterServices {
    pub fn advertise(node: &mut Node) -> Result<Self> {
        Ok(Self {
            node_name: node.fully_qualified_name()?,
            describe: Requests::new(node, "~/describe_parameters")?,
            get_types: Requests::new(node, "~/get_parameter_types")?,
            get: Requests::new(node, "~/get_parameters")?,
            list: Requests::new(node, "~/list_parameters")?,
            set: Requests::new(node, "~/set_parameters")?,
            set_atomically: Requests::new(node, "~/set_parameters_atomically")?,
            events: node.create_publisher("/parameter_events", QosProfile::parameter_events())?,
        })
    }

    /// Answers the requests that have arrived, and returns whether they changed anything.
    pub fn serve(&mut self, parameters: &mut impl ParameterStore, clock: f64) -> bool {
        self.describe.answer(|request| DescribeParameters::Response {
            descriptors: named(parameters, &request.names)
                .map(|(descriptor, _)| descriptor)
                .collect(),
        });
        self.get_types.answer(|request| GetParameterTypes::Response {
            types: named(parameters, &request.names).map(|(_, value)| value.type_).collect(),
        });
        self.get.answer(|request| GetParameters::Response {
            values: named(parameters, &request.names).map(|(_, value)| value).collect(),
        });
        self.list
            .answer(|request| ListParameters::Response { result: listed(parameters, request) });

        let mut changed = Vec::new();
        let mut change = |changes: &[Parameter]| {
            let result = parameters.change(changes);
            changed.extend(
                changes.iter().filter(|_| result.is_ok()).map(|change| change.name.clone()),
            );
            SetParametersResult {
                successful: result.is_ok(),
                reason: result.err().map(|error| format!("{error:#}")).unwrap_or_default(),
            }
        };
        self.set.answer(|request| SetParameters::Response {
            results: request.parameters.chunks(1).map(&mut change).collect(),
        });
        self.set_atomically.answer(|request| SetParametersAtomically::Response {
            result: change(&request.parameters),
        });
        if !changed.is_empty() {
            let now = named(parameters, &changed)
                .map(|(descriptor, value)| Parameter { name: descriptor.name, value });
            let (stamp, node) = (stamp::time(clock), self.node_name.clone());
            let event = ParameterEvent {
                stamp,
                node,
                changed_parameters: now.collect(),
                ..Default::default()
            };
            if let Err(error) = self.events.publish(&event) {
                log::problem(format!("cannot publish on /parameter_events: {error}"));
            }
        }
        !changed.is_empty()
    }
}

/// A name that is not known has no type and no value.
fn named(
    parameters: &impl ParameterStore,
    names: &[String],
) -> impl Iterator<Item = (ParameterDescriptor, ParameterValue)> {
    let all = parameters.all();
    names.iter().map(move |name| {
        let unknown = || {
            (ParameterDescriptor { name: name.clone(), ..Default::default() }, Default::default())
        };
        all.iter().find(|(known, _)| known.name == *name).cloned().unwrap_or_else(unknown)
    })
}

fn listed(
    parameters: &impl ParameterStore,
    request: &ListParameters::Request,
) -> ListParametersResult {
    let ListParameters::Request { prefixes, depth } = request;
    let shallow = |rest: &str| *depth == 0 || (rest.matches('.').count() as u64) < *depth;
    let under = |name: &str, prefix: &str| {
        name == prefix
            || name
                .strip_prefix(prefix)
                .and_then(|rest| rest.strip_prefix('.'))
                .is_some_and(shallow)
    };
    let asked = |name: &String| match prefixes.is_empty() {
        true => shallow(name),
        false => prefixes.iter().any(|prefix| under(name, prefix)),
    };
    let names: Vec<_> =
        parameters.all().into_iter().map(|(known, _)| known.name).filter(asked).collect();
    let groups: BTreeSet<_> =
        names.iter().filter_map(|name| Some(name.rsplit_once('.')?.0.to_owned())).collect();
    ListParametersResult { names, prefixes: groups.into_iter().collect() }
}
