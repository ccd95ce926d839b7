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

use super::requests::{Requests, Services};
use super::{log, stamp};

/// A node's parameters.
pub trait ParameterStore {
    fn all(&self) -> Vec<(ParameterDescriptor, ParameterValue)>;
    /// Makes all of the changes, or none. A value without a type deletes its parameter.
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
    pub fn advertise(node: &mut Node, services: &mut Services) -> Result<Self> {
        Ok(Self {
            node_name: node.fully_qualified_name()?,
            describe: services.advertise(node, "~/describe_parameters")?,
            get_types: services.advertise(node, "~/get_parameter_types")?,
            get: services.advertise(node, "~/get_parameters")?,
            list: services.advertise(node, "~/list_parameters")?,
            set: services.advertise(node, "~/set_parameters")?,
            set_atomically: services.advertise(node, "~/set_parameters_atomically")?,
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

        let mut events = Vec::new();
        let mut change = |changes: &[Parameter]| {
            let result = apply(parameters, changes).map(|event| events.push(event));
            SetParametersResult {
                successful: result.is_ok(),
                reason: result.err().map(|error| format!("{error:#}")).unwrap_or_default(),
            }
        };
        // Together first, since a file may hold values that are valid only with each other.
        self.set.answer(|SetParameters::Request { parameters }| SetParameters::Response {
            results: match change(parameters) {
                together if together.successful => vec![together; parameters.len()],
                _ => parameters.chunks(1).map(&mut change).collect(),
            },
        });
        self.set_atomically.answer(|request| SetParametersAtomically::Response {
            result: change(&request.parameters),
        });
        for event in &mut events {
            (event.stamp, event.node) = (stamp::time(clock), self.node_name.clone());
            if let Err(error) = self.events.publish(event) {
                log::problem(format!("cannot publish on /parameter_events: {error}"));
            }
        }
        !events.is_empty()
    }
}

/// Makes the changes, and tells which parameters are new, changed and deleted.
fn apply(parameters: &mut impl ParameterStore, changes: &[Parameter]) -> Result<ParameterEvent> {
    let parameter = |(ParameterDescriptor { name, .. }, value)| Parameter { name, value };
    let before: Vec<_> = parameters.all().into_iter().map(parameter).collect();
    parameters.change(changes)?;
    let after: Vec<_> = parameters.all().into_iter().map(parameter).collect();
    let is_in = |one: &Parameter, list: &[Parameter]| list.iter().any(|it| it.name == one.name);
    let deleted_parameters = before.iter().filter(|old| !is_in(old, &after)).cloned().collect();
    let (mut changed_parameters, new_parameters): (Vec<_>, _) =
        after.into_iter().partition(|now| is_in(now, &before));
    changed_parameters.retain(|now| is_in(now, changes));
    Ok(ParameterEvent {
        new_parameters,
        changed_parameters,
        deleted_parameters,
        ..Default::default()
    })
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
