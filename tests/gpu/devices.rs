use fanout::gpu::{Capabilities, FeatureRequest, Features, GpuError, QueueChoice, vk};
use fanout::{Buffer, Gpu, Headless, Image, Recorder};

use crate::{assert_fails, support};

#[test]
fn devices_are_listed_with_gpus_before_cpus_and_can_be_chosen() -> fanout::Result<()> {
    let devices = Headless::devices()?;
    assert!(devices.is_sorted_by_key(|device| device.kind == vk::PhysicalDeviceType::CPU));
    let best = &devices[0];
    for choice in ["0".to_string(), best.name[1..].to_uppercase()] {
        let gpu = support::gpu_with(|builder| builder.device(choice));
        assert_eq!(gpu.name(), best.name);
        assert_eq!(
            gpu.capabilities().is_cpu,
            best.kind == vk::PhysicalDeviceType::CPU
        );
    }
    Ok(())
}

#[test]
fn devices_can_be_made_used_and_dropped_on_several_threads_at_once() {
    std::thread::scope(|scope| {
        for value in 0..4u32 {
            scope.spawn(move || {
                assert!(!Headless::devices().expect("a driver").is_empty());
                let gpu = support::gpu();
                let downloaded = gpu
                    .buffer_from(&[value])
                    .and_then(|buffer| gpu.download(&buffer));
                assert_eq!(downloaded.expect("a round trip"), [value]);
            });
        }
    });
}

#[test]
fn an_unknown_device_is_refused_with_the_list_of_devices() -> fanout::Result<()> {
    let best = Headless::devices()?.remove(0);
    for choice in ["abacus", "64"] {
        let message =
            support::gpu_error(support::try_gpu_with(|builder| builder.device(choice))).to_string();
        assert!(
            message.contains(choice) && message.contains(&best.name),
            "{message}"
        );
    }
    Ok(())
}

/// The loader reads the environment, so the test runs itself again in a process that hides all drivers.
#[test]
fn having_no_driver_gives_an_error_that_says_what_to_install() {
    const NO_DRIVER: &str = "no-such-driver.json";
    if std::env::var_os("VK_DRIVER_FILES").is_some_and(|files| files == NO_DRIVER) {
        return println!("{}", support::gpu_error(Headless::new()));
    }
    let output =
        std::process::Command::new(std::env::current_exe().expect("the test's own program"))
            .args(["having_no_driver", "--nocapture"])
            .envs([
                ("VK_DRIVER_FILES", NO_DRIVER),
                ("VK_ICD_FILENAMES", NO_DRIVER),
            ])
            .output()
            .expect("a second process");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        printed.contains("install your GPU's driver, or lavapipe"),
        "{printed}"
    );
}

#[test]
fn the_graphics_family_can_be_chosen_and_is_not_the_default_where_there_is_a_choice() {
    let (default, graphics) = (
        support::gpu(),
        support::gpu_with(|builder| builder.queue(QueueChoice::Graphics)),
    );
    // SAFETY: the device is alive.
    let families = unsafe {
        default
            .raw_instance()
            .get_physical_device_queue_family_properties(default.raw_physical_device())
    };
    let is_compute_only = |family: &vk::QueueFamilyProperties| {
        family.queue_flags & (vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
            == vk::QueueFlags::COMPUTE
    };
    assert!(!is_compute_only(
        &families[graphics.queue_family() as usize]
    ));
    assert_eq!(
        is_compute_only(&families[default.queue_family() as usize]),
        families.iter().any(is_compute_only)
    );
}

#[test]
fn a_device_at_the_floor_has_exactly_the_floors_limits_and_no_features() {
    let gpu = support::floor_gpu();
    let capabilities = gpu.capabilities();
    assert_eq!(capabilities.api_version, vk::API_VERSION_1_1);
    assert_eq!(capabilities.limits, Capabilities::FLOOR.limits);
    assert_eq!(capabilities.features, Features::NONE);
    assert_eq!(
        capabilities.subgroups.operations,
        vk::SubgroupFeatureFlags::BASIC
    );
}

#[test]
fn lowering_never_raises() {
    let mut higher = Capabilities::FLOOR;
    higher.features = Features::ALL;
    higher.limits.shared_bytes *= 2;
    higher.limits.storage_alignment = 4;
    higher.api_version = vk::API_VERSION_1_3;
    assert_eq!(Capabilities::FLOOR.lowered_to(&higher), Capabilities::FLOOR);
    assert_eq!(higher.lowered_to(&Capabilities::FLOOR), Capabilities::FLOOR);
}

#[test]
fn a_shortfall_is_named_with_the_value_needed_and_the_value_found() {
    let floor = Capabilities::FLOOR;
    let mut weak = floor;
    weak.limits.shared_bytes = 1024;
    assert_fails!(
        weak.require(&floor),
        GpuError::Limit {
            limit: "shared_bytes",
            needed: 16384,
            found: 1024,
            ..
        }
    );

    let mut coarse = floor;
    coarse.limits.storage_alignment = 512;
    assert_fails!(
        coarse.require(&floor),
        GpuError::Limit {
            limit: "storage_alignment",
            needed: 256,
            found: 512,
            ..
        }
    );

    let mut wanted = floor;
    wanted.features.int64_atomics = true;
    assert_fails!(
        floor.require(&wanted),
        GpuError::MissingFeature {
            feature: "int64_atomics",
            ..
        }
    );

    wanted.api_version = vk::API_VERSION_1_2;
    assert_eq!(
        support::gpu_error(floor.require(&wanted)).to_string(),
        "fanout needs Vulkan 1.2, but the device has 1.1"
    );
}

#[test]
fn a_feature_asks_for_its_extension_only_on_versions_that_lack_it() {
    let mut features = Features::NONE;
    features.timeline_semaphore = true;
    features.int64 = true;
    let old = FeatureRequest::new(&features, vk::API_VERSION_1_1);
    assert_eq!(old.extensions(), [c"VK_KHR_timeline_semaphore"]);
    assert_eq!(
        (old.core.shader_int64, old.core.shader_float64),
        (vk::TRUE, vk::FALSE)
    );
    assert!(
        FeatureRequest::new(&features, vk::API_VERSION_1_2)
            .extensions()
            .is_empty()
    );
}

#[test]
fn vulkan_1_1_runs_frames_with_its_features_as_extensions() -> fanout::Result<()> {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.api_version = vk::API_VERSION_1_1)
    });
    let buffer = gpu.buffer_from(&[1u32, 2, 3])?;
    assert_eq!(gpu.download(&buffer)?, [1, 2, 3]);
    match buffer.device_address() {
        Ok(address) => assert_eq!(buffer.slice(2..)?.device_address()?, address + 8),
        Err(_) => assert!(!gpu.capabilities().features.buffer_device_address),
    }
    Ok(())
}

#[test]
fn resources_of_another_device_are_refused() -> fanout::Result<()> {
    let (gpu, other) = (support::gpu(), support::gpu());
    let foreign = other.buffer::<u32>(4)?;
    assert_fails!(
        gpu.run(|recorder| recorder.fill(&foreign, 1)),
        GpuError::OtherDevice { .. }
    );
    assert_fails!(gpu.submit(other.record()?), GpuError::WrongRecorder);
    assert_fails!(gpu.record()?.finish(), GpuError::WrongRecorder);
    Ok(())
}

/// What a renderer shares between threads.
const _: () = {
    const fn is_shared<T: Send + Sync>() {}
    is_shared::<(Gpu, Headless, Recorder, Buffer<u32>, Image, fanout::Error)>();
    is_shared::<(
        fanout::gpu::Sampler,
        fanout::gpu::Frame,
        fanout::gpu::Timestamp,
    )>();
    is_shared::<(fanout::gpu::Pending<u32>, fanout::gpu::ReadbackRing<u32>)>();
    is_shared::<(fanout::Shader, fanout::Graph, fanout::graph::Report)>();
    is_shared::<(fanout::Histogram2d, fanout::histogram::PendingCounts<2>)>();
};
