//! A topic's full name after remapping. r2r does not tell it, so ask rcl.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use anyhow::{Result, ensure};
use r2r_rcl::{rcl_allocator_t, rcl_arguments_t, rcl_ret_t};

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

pub fn resolve(node: &r2r::Node, relative: &str) -> Result<String> {
    let namespace = node.namespace()?;
    let expanded = format!("{}/{relative}", namespace.trim_end_matches('/'));
    let (topic, name, namespace) =
        (CString::new(&*expanded)?, CString::new(node.name()?)?, CString::new(namespace)?);
    let words = std::env::args().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();

    // SAFETY: every pointer is to a C string that outlives the calls. rcl hands over `remapped`,
    // which is copied and then freed with the allocator that made it.
    unsafe {
        let allocator = r2r_rcl::rcutils_get_default_allocator();
        let mut arguments = r2r_rcl::rcl_get_zero_initialized_arguments();
        let status = r2r_rcl::rcl_parse_arguments(
            argv.len() as i32,
            argv.as_ptr(),
            allocator,
            &mut arguments,
        );
        ensure!(status == 0, "rcl cannot parse the arguments: error {status}");
        let mut remapped = ptr::null_mut();
        let status = rcl_remap_topic_name(
            ptr::null(),
            &arguments,
            topic.as_ptr(),
            name.as_ptr(),
            namespace.as_ptr(),
            allocator,
            &mut remapped,
        );
        r2r_rcl::rcl_arguments_fini(&mut arguments);
        ensure!(status == 0, "rcl cannot remap {expanded}: error {status}");
        if remapped.is_null() {
            return Ok(expanded);
        }
        let resolved = CStr::from_ptr(remapped).to_string_lossy().into_owned();
        if let Some(deallocate) = allocator.deallocate {
            deallocate(remapped.cast(), allocator.state);
        }
        Ok(resolved)
    }
}
