//! What `--ros-args` says, asked of rcl itself: r2r tells no topic's name after remapping, knows
//! no wildcards in parameter files, and panics on a mistake.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use anyhow::{Result, bail, ensure};
use r2r::Node;
use r2r_rcl::{rcl_allocator_t, rcl_arguments_t, rcl_ret_t, rcl_variant_t};
use serde_yaml::Value;

// From rcl/remap.h, which r2r_rcl leaves out.
unsafe extern "C" {
    fn rcl_remap_topic_name(
        local_arguments: *const rcl_arguments_t,
        global_arguments: *const rcl_arguments_t,
        topic_name: *const c_char,
        node_name: *const c_char,
        node_namespace: *const c_char,
        allocator: rcl_allocator_t,
        output_name: *mut *mut c_char,
    ) -> rcl_ret_t;
}

pub struct Arguments(rcl_arguments_t);

impl Arguments {
    pub fn parse() -> Result<Self> {
        let words = std::env::args_os().map(|word| CString::new(word.into_encoded_bytes()));
        let words = words.collect::<Result<Vec<_>, _>>()?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // SAFETY: `argv` points to C strings that outlive the call, and rcl ends its error with a null.
        unsafe {
            let mut parsed = r2r_rcl::rcl_get_zero_initialized_arguments();
            let allocator = r2r_rcl::rcutils_get_default_allocator();
            if r2r_rcl::rcl_parse_arguments(
                argv.len() as i32,
                argv.as_ptr(),
                allocator,
                &mut parsed,
            ) != 0
            {
                let error = text(r2r_rcl::rcutils_get_error_string().str_.as_ptr());
                // What follows is a place in rcl's source.
                bail!(
                    "cannot use the arguments: {}",
                    error.split(", at /").next().unwrap_or_default()
                );
            }
            let (unknown, parsed) =
                (r2r_rcl::rcl_arguments_get_count_unparsed_ros(&parsed), Self(parsed));
            ensure!(unknown == 0, "{unknown} of the words after --ros-args mean nothing to ROS");
            Ok(parsed)
        }
    }

    /// A topic's full name after remapping.
    pub fn resolve(&self, node: &Node, topic: &str) -> Result<String> {
        let expanded = expand(node, topic)?;
        let (topic, name, namespace) = (
            CString::new(&*expanded)?,
            CString::new(node.name()?)?,
            CString::new(node.namespace()?)?,
        );
        // SAFETY: every pointer is to a C string that outlives the calls. rcl hands over `remapped`,
        // which is copied and then freed with the allocator that made it.
        unsafe {
            let (allocator, mut remapped) =
                (r2r_rcl::rcutils_get_default_allocator(), ptr::null_mut());
            let (topic, name, namespace) = (topic.as_ptr(), name.as_ptr(), namespace.as_ptr());
            let status = rcl_remap_topic_name(
                ptr::null(),
                &self.0,
                topic,
                name,
                namespace,
                allocator,
                &mut remapped,
            );
            ensure!(status == 0, "rcl cannot remap {expanded}: error {status}");
            if remapped.is_null() {
                return Ok(expanded);
            }
            let resolved = text(remapped);
            if let Some(deallocate) = allocator.deallocate {
                deallocate(remapped.cast(), allocator.state);
            }
            Ok(resolved)
        }
    }

    /// The values that `-p` and the parameter files give in the sections that apply. Later ones win.
    pub fn parameters(&self, applies: impl Fn(&str) -> bool) -> Result<Vec<(String, Value)>> {
        let (mut given, mut all) = (Vec::new(), ptr::null_mut());
        // SAFETY: rcl hands over a copy with the lengths that it states, which is freed after use.
        unsafe {
            let status = r2r_rcl::rcl_arguments_get_param_overrides(&self.0, &mut all);
            ensure!(status == 0, "rcl cannot tell the parameters: error {status}");
            let Some(nodes) = all.as_ref() else { return Ok(given) };
            let keys = items(nodes.node_names, nodes.num_nodes);
            for (key, of_node) in keys.iter().zip(items(nodes.params, nodes.num_nodes)) {
                let names = items(of_node.parameter_names, of_node.num_params).iter();
                let values = items(of_node.parameter_values, of_node.num_params);
                if applies(&text(*key)) {
                    given.extend(
                        names.zip(values).map(|(name, variant)| (text(*name), value(variant))),
                    );
                }
            }
            r2r_rcl::rcl_yaml_node_struct_fini(all);
        }
        Ok(given)
    }
}

impl Drop for Arguments {
    fn drop(&mut self) {
        // SAFETY: rcl filled it, and nothing else frees it.
        unsafe { r2r_rcl::rcl_arguments_fini(&mut self.0) };
    }
}

/// A topic's full name before remapping.
pub fn expand(node: &Node, topic: &str) -> Result<String> {
    Ok(match topic.starts_with('/') {
        true => topic.to_owned(),
        false => format!("{}/{topic}", node.namespace()?.trim_end_matches('/')),
    })
}

/// # Safety
/// The variant must be one that rcl has filled.
unsafe fn value(variant: &rcl_variant_t) -> Value {
    // SAFETY: each pointer is null, or to a value of its type and stated length.
    unsafe {
        let texts = |list: &r2r_rcl::rcutils_string_array_t| {
            items(list.data, list.size).iter().map(|item| text(*item)).collect()
        };
        let kinds = [
            variant.bool_value.as_ref().map(|flag| Value::from(*flag)),
            variant.integer_value.as_ref().map(|number| (*number).into()),
            variant.double_value.as_ref().map(|number| (*number).into()),
            variant.string_value.as_ref().map(|_| text(variant.string_value).into()),
            variant.bool_array_value.as_ref().map(|list| items(list.values, list.size).into()),
            variant.integer_array_value.as_ref().map(|list| items(list.values, list.size).into()),
            variant.double_array_value.as_ref().map(|list| items(list.values, list.size).into()),
            variant.string_array_value.as_ref().map(texts),
        ];
        kinds.into_iter().flatten().next().unwrap_or_default()
    }
}

/// # Safety
/// `first` must be null, or point to `count` items that outlive the result.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// # Safety
/// `first` must point to a C string.
unsafe fn text(first: *const c_char) -> String {
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(first) }.to_string_lossy().into_owned()
}
