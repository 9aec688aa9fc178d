use std::sync::Arc;

use fanout::Result;
use fanout::gpu::{GpuError, ReadbackRing};

use crate::allocator::{Mapping, TestAllocator};
use crate::driver::{self, Detail};
use crate::job::Job;
use crate::support::gpu_error;

#[test]
fn memory_that_is_not_coherent_is_flushed_and_invalidated() -> Result<()> {
    let (host, allocator) = TestAllocator::host(Mapping::Cached);
    let cache = Arc::clone(&allocator);
    let _interception = driver::intercept(move |call| {
        if let Detail::Ranges(ranges) = call.detail {
            ranges.iter().for_each(|range| {
                cache.synchronize(range, call.name == "vkFlushMappedMemoryRanges")
            });
        }
        None
    });

    let data: Vec<u8> = (0..3001).map(|index| (index % 251) as u8).collect();
    let (first, second) = (
        host.gpu.buffer_from(&data)?,
        host.gpu.buffer::<u8>(data.len())?,
    );
    let ring = ReadbackRing::new(&host.gpu, data.len(), 1)?;
    for frame in 1..=3 {
        let fresh = vec![frame as u8; data.len()];
        let pending = host.run(frame, |recorder| {
            recorder.write(&second.slice(..3)?, &fresh[..3])?;
            recorder.write(&second.slice(3..)?, &fresh[3..])?;
            ring.record(recorder, &second)?;
            recorder.read(&first)
        })?;
        assert!(pending.get()? == data && ring.read(0)?.data == fresh);
    }

    let mut job = Job::new(&host.gpu)?;
    let results = host.run(4, |recorder| job.record(recorder))?;
    job.check(&results)
}

#[test]
fn memory_that_should_be_mapped_and_is_not_is_refused() {
    let (host, allocator) = TestAllocator::host(Mapping::Missing);
    let error = gpu_error(host.gpu.buffer_from(&[1u32]));
    assert!(
        matches!(error, GpuError::Allocation { .. }) && error.to_string().contains("not mapped"),
        "{error}"
    );
    assert_eq!(allocator.live_blocks(), 0);
}
