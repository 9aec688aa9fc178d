use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use fanout::gpu::{Capabilities, GpuError, vk};
use fanout::{Gpu, Result};

use crate::driver::{self, Call, Detail, Interception};
use crate::job::Job;
use crate::support::host::TestHost;
use crate::support::{self, TestGpu, gpu_error};

const SUBMIT: &[&str] = &["vkQueueSubmit"];
const WAIT: &[&str] = &["vkWaitSemaphores", "vkWaitForFences"];
const READ: &[&str] = &["vkGetSemaphoreCounterValue", "vkGetFenceStatus"];
const TIMEOUT: Duration = Duration::from_secs(77);

/// A device with a timeline where there is one, then a device with fences, one at a time.
fn gpus() -> impl Iterator<Item = TestGpu> {
    [true, false].into_iter().map(|timeline| {
        let lower = move |capabilities: &mut Capabilities| {
            capabilities.features.timeline_semaphore = timeline
        };
        support::gpu_with(|builder| {
            builder
                .entry(driver::entry())
                .threads(1)
                .timeout(TIMEOUT)
                .lower(lower)
        })
    })
}

/// Answers a question about progress with "not yet", so that the library has to wait.
fn stall(call: &Call<'_>) -> Option<vk::Result> {
    match call.name {
        "vkGetSemaphoreCounterValue" => Some(vk::Result::SUCCESS),
        "vkGetFenceStatus" => Some(vk::Result::NOT_READY),
        _ => None,
    }
}

fn lose_device_at(calls: &'static [&str], gpu: &Gpu) -> Interception {
    // SAFETY: the device is alive. A device that is really lost has no work left either.
    unsafe { gpu.raw_device().device_wait_idle() }.expect("an idle device");
    driver::intercept(move |call| {
        calls
            .contains(&call.name)
            .then_some(vk::Result::ERROR_DEVICE_LOST)
            .or_else(|| stall(call))
    })
}

#[track_caller]
fn assert_lost<T>(result: Result<T>) {
    let error = gpu_error(result);
    assert!(matches!(error, GpuError::DeviceLost), "{error}");
}

/// Dropping the device afterwards checks that everything was freed.
#[test]
fn a_device_lost_at_submit_wait_or_read_gives_its_own_error_from_then_on() -> Result<()> {
    for calls in [SUBMIT, WAIT, READ] {
        for gpu in gpus() {
            let mut job = Job::new(&gpu)?;
            let (mut recorder, next) = (gpu.record()?, gpu.record()?);
            let results = job.record(&mut recorder)?;
            let frame = gpu.submit(recorder)?;

            let interception = lose_device_at(calls, &gpu);
            match calls {
                SUBMIT => assert_lost(gpu.submit(next)),
                WAIT => assert_lost(gpu.wait(&frame)),
                _ => assert_lost(results.picture.get()),
            }
            drop(interception);
            assert_lost(job.check(&results));
            assert_lost(gpu.wait(&frame));
            assert_lost(gpu.record());
            assert_lost(gpu.buffer::<u32>(1));
        }
    }
    Ok(())
}

#[test]
fn a_guest_shuts_down_with_frames_in_flight_on_a_lost_device() -> Result<()> {
    let host = TestHost::with_fences();
    let mut job = Job::new(&host.gpu)?;
    let (commands, results) = host.record(1, |recorder| job.record(recorder))?;
    host.submit(1, &[commands]);
    // SAFETY: once the device is idle, no frame is running.
    unsafe {
        host.device.device_wait_idle().expect("an idle device");
        host.gpu.device_lost();
        assert_lost(job.check(&results));
        assert_lost(host.record(2, |_| Ok(())));
        host.gpu.shutdown();
    }
    assert_eq!((host.gpu.usage().objects, host.gpu.usage().bytes), (0, 0));
    Ok(())
}

#[test]
fn every_wait_has_the_timeout_and_a_frame_that_outlasts_it_can_still_finish() -> Result<()> {
    for gpu in gpus() {
        let buffer = gpu.buffer_from(&[5u32])?;
        let timeouts = Rc::new(RefCell::new(Vec::new()));
        let seen = Rc::clone(&timeouts);
        let interception = driver::intercept(move |call| match call.detail {
            Detail::Timeout(nanoseconds) => {
                seen.borrow_mut().push(Duration::from_nanos(nanoseconds));
                Some(vk::Result::TIMEOUT)
            }
            _ => stall(call),
        });
        let calls = [
            gpu.download(&buffer).map(drop),
            gpu.upload(&buffer, &[6]),
            gpu.run(|_| Ok(())),
            gpu.wait_idle(),
        ];
        for result in calls {
            assert!(matches!(
                gpu_error(result),
                GpuError::Timeout {
                    waited: TIMEOUT,
                    ..
                }
            ));
        }
        assert_eq!(timeouts.take(), [TIMEOUT; 4]);
        drop(interception);
        assert_eq!(gpu.download(&buffer)?, [6]);
    }
    Ok(())
}
