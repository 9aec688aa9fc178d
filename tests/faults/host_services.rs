//! What the library asks of a host's device, seen from the driver's side.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fanout::gpu::{Host, vk};
use fanout::{Kernels, Result};

use crate::driver::{self, Call, Detail};
use crate::job::Job;
use crate::support::host::TestHost;
use crate::support::is_validating;

/// Runs the main job as a guest, and returns what `pick` takes from each of its Vulkan calls.
fn observe<T: 'static>(
    host: &TestHost,
    pick: impl Fn(&Call<'_>) -> Option<T> + 'static,
) -> Result<Vec<T>> {
    let picked = Rc::new(RefCell::new(Vec::new()));
    let seen = Rc::clone(&picked);
    let _interception = driver::intercept(move |call| {
        seen.borrow_mut().extend(pick(call));
        None
    });
    let mut job = Job::new(&host.gpu)?;
    let results = host.run(1, |recorder| job.record(recorder))?;
    job.check(&results)?;
    Ok(picked.take())
}

fn host_with(adjust: impl FnOnce(&mut Host)) -> TestHost {
    TestHost::with(driver::entry(), |host, _| adjust(host))
}

#[test]
fn a_guest_never_submits_or_waits() -> Result<()> {
    let names = observe(&host_with(|_| ()), |call| Some(call.name.to_owned()))?;
    assert!(names.iter().any(|name| name == "vkCreateBuffer"));
    assert!(
        !names.iter().any(|name| name.contains("Wait")
            || name.contains("Submit")
            || name.contains("CommandPool")),
        "{names:?}"
    );
    Ok(())
}

#[test]
fn a_guest_makes_every_pipeline_on_the_callers_thread() -> Result<()> {
    let host = host_with(|_| ());
    let source = "layout(local_size_x_id = 0) in; void main() {}";
    let kernels = Kernels::new(&host.gpu, &fanout::compile::source("sized.comp", source)?)?;
    let made_here = Rc::new(Cell::new(0));
    let counted = Rc::clone(&made_here);
    let _interception = driver::intercept(move |call| {
        counted.set(counted.get() + u32::from(call.name == "vkCreateComputePipelines"));
        None
    });
    kernels.find_all((1..=8u32).map(|size| kernels.variant("main").constant_id(0, size)))?;
    assert_eq!(made_here.get(), 8);
    Ok(())
}

#[test]
fn every_pipeline_goes_through_the_hosts_cache() -> Result<()> {
    let mut cache = vk::PipelineCache::null();
    let host = TestHost::with(driver::entry(), |host, owner| {
        // SAFETY: the device is alive.
        cache = unsafe {
            owner
                .raw_device()
                .create_pipeline_cache(&Default::default(), None)
        }
        .expect("a cache");
        host.pipeline_cache = cache;
    });
    let caches = observe(&host, |call| {
        if let Detail::Cache(cache) = call.detail {
            Some(cache)
        } else {
            None
        }
    })?;
    // SAFETY: no pipeline is being made.
    unsafe { host.device.destroy_pipeline_cache(cache, None) };
    assert!(!caches.is_empty() && caches.iter().all(|&used| used == cache));
    Ok(())
}

#[test]
fn objects_are_named_and_passes_labelled_only_where_the_host_has_debug_utils() -> Result<()> {
    let texts = |call: &Call<'_>| match call.detail {
        Detail::Text(text) => Some((
            call.name.contains("Label"),
            text.to_string_lossy().into_owned(),
        )),
        _ => None,
    };
    assert_eq!(
        observe(&host_with(|host| host.debug_utils = false), texts)?,
        []
    );

    // The tests' instance has debug utils only with the validation layer.
    let seen = observe(&host_with(|_| ()), texts)?;
    let has = |is_label: bool, part: &str| {
        seen.iter()
            .any(|(kind, text)| *kind == is_label && text.contains(part))
    };
    let found = [
        has(false, "picture"),
        has(false, "Shade"),
        has(true, "Shade"),
        has(true, "Split"),
        has(true, "histogram"),
    ];
    assert_eq!(found, [is_validating(); 5], "{seen:?}");
    Ok(())
}
