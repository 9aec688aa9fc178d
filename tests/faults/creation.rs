//! The allocations and creations of the main job fail in turn.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use fanout::gpu::{GpuError, vk};
use fanout::graph::Graph;
use fanout::{Error, Gpu, Result};

use crate::allocator::{Mapping, TestAllocator};
use crate::driver::{self, Interception};
use crate::job::{Job, compiled};
use crate::support::{self, TestGpu, gpu_error};

const FAULT: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
const ALLOCATOR: &str = "the host's allocator";

/// A fault that waits for its turn.
trait Fault {
    /// The name of what failed, once it has.
    fn victim(&self) -> Option<String>;

    /// Whether a descriptor set was made before the fault. Sets are cached, but not counted as objects.
    fn spared_a_set(&self) -> bool {
        false
    }

    /// Checks that `error` is this fault's, and says so.
    fn check(&self, error: Error) {
        let victim = self
            .victim()
            .unwrap_or_else(|| panic!("no fault was injected, and yet: {error}"));
        match gpu_error::<()>(Err(error)) {
            GpuError::Vulkan { call, result } => assert_eq!((call, result), (&*victim, FAULT)),
            GpuError::Allocation { .. } => {
                assert!(["vkAllocateMemory", "vkMapMemory", ALLOCATOR].contains(&&*victim))
            }
            other => panic!("{victim} failed, and the error was: {other}"),
        }
    }

    /// Runs `step`. If this fault makes it fail, runs it again on the same objects.
    fn with_retry<T>(&self, mut step: impl FnMut() -> Result<T>) -> Result<T> {
        step()
            .map_err(|error| self.check(error))
            .or_else(|()| step())
    }
}

/// Fails one of the Vulkan calls that can run out of memory.
struct FailingCall {
    victim: Rc<RefCell<Option<String>>>,
    spared_a_set: Rc<Cell<bool>>,
    _interception: Interception,
}

impl FailingCall {
    fn after(spared: usize) -> Self {
        const FALLIBLE: [&str; 8] = [
            "vkCreate",
            "vkAllocate",
            "vkMap",
            "vkBind",
            "vkReset",
            "vkBegin",
            "vkEnd",
            "vkQueueSubmit",
        ];
        Self::among(&FALLIBLE, spared)
    }

    /// Fails the first call after `spared` whose name starts with one of `prefixes`.
    fn among(prefixes: &'static [&'static str], mut spared: usize) -> Self {
        let victim = Rc::new(RefCell::new(None));
        let spared_a_set = Rc::new(Cell::new(false));
        let (told, saw_set) = (Rc::clone(&victim), Rc::clone(&spared_a_set));
        let interception = driver::intercept(move |call| {
            if told.borrow().is_some()
                || !prefixes.iter().any(|prefix| call.name.starts_with(prefix))
            {
                return None;
            }
            if spared > 0 {
                spared -= 1;
                saw_set.set(saw_set.get() || call.name == "vkAllocateDescriptorSets");
                return None;
            }
            told.replace(Some(call.name.into()));
            Some(FAULT)
        });
        Self {
            victim,
            spared_a_set,
            _interception: interception,
        }
    }
}

impl Fault for FailingCall {
    fn victim(&self) -> Option<String> {
        self.victim.borrow().clone()
    }

    fn spared_a_set(&self) -> bool {
        self.spared_a_set.get()
    }
}

/// Fails one request to the host's allocator.
struct FailingAllocation<'a>(&'a TestAllocator);

impl<'a> FailingAllocation<'a> {
    fn after(spared: usize, allocator: &'a TestAllocator) -> Self {
        allocator.countdown.store(spared + 1, Ordering::Relaxed);
        Self(allocator)
    }
}

impl Fault for FailingAllocation<'_> {
    fn victim(&self) -> Option<String> {
        (self.0.countdown.load(Ordering::Relaxed) == 0).then(|| ALLOCATOR.into())
    }
}

/// Tries `step` with a fault one call later each time, until it gets through, and notes each victim.
fn persist<T, F: Fault>(
    gpu: &Gpu,
    fault_after: impl Fn(usize) -> F,
    victims: &mut Vec<String>,
    mut step: impl FnMut() -> Result<T>,
) -> T {
    let (mut spared, mut most_objects) = (0, gpu.usage().objects);
    loop {
        let fault = fault_after(spared);
        match step() {
            Ok(value) => return value,
            Err(error) => fault.check(error),
        }
        victims.extend(fault.victim());
        // What a cache has kept is not made again, so the later calls move up. A step that leaked
        // would start over without end.
        let objects = gpu.usage().objects;
        spared = if objects > most_objects {
            0
        } else {
            spared + usize::from(!fault.spared_a_set())
        };
        most_objects = most_objects.max(objects);
        assert!(
            victims.len() < 5000,
            "failed steps keep leaving objects behind"
        );
    }
}

/// Dropping it checks that no Vulkan object was leaked.
fn intercepted_gpu() -> Result<TestGpu> {
    support::try_gpu_with(|builder| builder.entry(driver::entry()).threads(1))
}

#[test]
fn the_main_job_outlasts_a_failure_of_one_vulkan_call_after_another() -> Result<()> {
    let gpu = intercepted_gpu()?;
    let mut victims = Vec::new();
    // `persist` starts over for each object of the pipelines that all graphs share. They fail in turn
    // here, where no try has to compile the job's graph again.
    let bare = compiled("bare.comp", include_str!("shaders/bare.comp"));
    persist(&gpu, FailingCall::after, &mut victims, || {
        Graph::new(&gpu, &bare)
    });
    let mut job = persist(&gpu, FailingCall::after, &mut victims, || Job::new(&gpu));
    let results = persist(&gpu, FailingCall::after, &mut victims, || {
        gpu.run(|recorder| job.record(recorder))
    });
    job.check(&results)?;

    // Calls that a driver needs only once drop out of later tries, which can take the count past the last.
    let fault = FailingCall::among(&["vkQueueSubmit"], 0);
    let results = fault.with_retry(|| gpu.run(|recorder| job.record(recorder)))?;
    victims.extend(fault.victim());
    for expected in [
        "vkAllocateMemory",
        "vkCreateImageView",
        "vkCreateComputePipelines",
        "vkAllocateDescriptorSets",
        "vkCreateQueryPool",
        "vkQueueSubmit",
    ] {
        assert!(
            victims.iter().any(|victim| victim == expected),
            "{expected} never failed"
        );
    }
    job.check(&results)
}

#[test]
fn the_main_job_outlasts_a_failure_of_one_allocation_after_another() -> Result<()> {
    let (host, allocator) = TestAllocator::host(Mapping::Coherent);
    let fault_after = |spared| FailingAllocation::after(spared, &allocator);
    let mut victims = Vec::new();
    let mut job = persist(&host.gpu, fault_after, &mut victims, || Job::new(&host.gpu));
    let results = persist(&host.gpu, fault_after, &mut victims, || {
        host.run(1, |recorder| job.record(recorder))
    });
    job.check(&results)?;
    assert!(victims.len() >= allocator.live_blocks() && allocator.live_blocks() > 5);
    drop(host);
    assert_eq!(allocator.live_blocks(), 0);
    Ok(())
}

#[test]
#[ignore = "long"]
fn each_vulkan_call_from_the_instance_on_can_fail_alone_and_the_next_try_works() -> Result<()> {
    for spared in 0.. {
        let fault = FailingCall::after(spared);
        let gpu = fault.with_retry(intercepted_gpu)?;
        let mut job = fault.with_retry(|| Job::new(&gpu))?;
        let results = fault.with_retry(|| gpu.run(|recorder| job.record(recorder)))?;
        job.check(&results)?;
        if fault.victim().is_none() {
            assert!(spared > 50, "the job made only {spared} calls");
            break;
        }
    }
    Ok(())
}

#[test]
#[ignore = "long"]
fn each_allocation_can_fail_alone_and_leaves_no_more_memory_behind_than_success() -> Result<()> {
    let mut blocks_at_rest = Vec::new();
    for spared in 0.. {
        let (host, allocator) = TestAllocator::host(Mapping::Coherent);
        let fault = FailingAllocation::after(spared, &allocator);
        let mut job = fault.with_retry(|| Job::new(&host.gpu))?;
        let results = fault.with_retry(|| host.run(1, |recorder| job.record(recorder)))?;
        job.check(&results)?;
        drop((job, results));
        blocks_at_rest.push(allocator.live_blocks());
        if fault.victim().is_none() {
            break;
        }
    }
    assert!(
        blocks_at_rest.len() > 5 && BTreeSet::from_iter(&blocks_at_rest).len() == 1,
        "{blocks_at_rest:?}"
    );
    Ok(())
}
