use fanout::Result;
use fanout::gpu::{BufferOptions, GpuError, vk};

use crate::{assert_fails, support};

#[test]
fn a_new_buffer_reads_as_zeros_even_in_used_memory() -> Result<()> {
    let gpu = support::gpu();
    for _ in 0..3 {
        let buffer = gpu.buffer::<u8>(4099)?;
        assert_eq!(gpu.download(&buffer)?, [0; 4099]);
        gpu.upload(&buffer, &[0xff; 4099])?;
    }
    Ok(())
}

#[test]
fn fills_writes_and_copies_touch_only_their_slices() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer_from(&[9u32; 8])?;
    gpu.run(|recorder| {
        recorder.fill(&buffer.slice(1..3)?, 1)?;
        recorder.write(&buffer.slice(3..)?.slice(..=0)?, &[2])?;
        recorder.copy(&buffer.slice(2..4)?, &buffer.slice(5..7)?)
    })?;
    assert_eq!(gpu.download(&buffer)?, [9, 1, 1, 2, 9, 1, 2, 9]);
    Ok(())
}

#[test]
fn a_long_fill_is_exact_at_every_word_offset() -> Result<()> {
    let gpu = support::gpu();
    for start in 0..5 {
        let buffer = gpu.buffer::<u32>(5000)?;
        gpu.run(|recorder| recorder.fill(&buffer.slice(start..start + 4001)?, 1))?;
        let expected: Vec<_> = (0..5000)
            .map(|index| u32::from((start..start + 4001).contains(&index)))
            .collect();
        assert_eq!(gpu.download(&buffer)?, expected);
    }
    Ok(())
}

#[test]
fn each_write_of_a_frame_keeps_its_own_data_whatever_its_size_and_alignment() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer::<u8>(200_001)?;
    let cases = [
        (0, 4),
        (1, 3),
        (4, 1024),
        (4, 1028),
        (0, 40_000),
        (1, 40_000),
        (1, 200_000),
        (0, 2000),
    ];
    let readbacks = gpu.run(|recorder| {
        let write_and_read = |(value, (start, len)): (u8, (usize, usize))| {
            let slice = buffer.slice(start..start + len)?;
            recorder.write(&slice, &vec![value; len])?;
            Ok((recorder.read(&slice)?, vec![value; len]))
        };
        (1..)
            .zip(cases)
            .map(write_and_read)
            .collect::<Result<Vec<_>>>()
    })?;
    for (pending, expected) in readbacks {
        assert!(
            pending.get()? == expected,
            "a write of {} bytes",
            expected.len()
        );
    }
    Ok(())
}

#[test]
fn large_data_makes_the_round_trip_through_bounded_staging() -> Result<()> {
    const MIB: u64 = 1 << 20;
    let gpu = support::gpu();
    let mut data = vec![[0u32; 3]; 7_000_001];
    for index in (0..data.len()).step_by(1000) {
        data[index] = [index as u32, 1, 2];
    }
    let buffer = gpu.buffer_from(&data)?;
    let back = gpu.download(&buffer)?;
    assert!(bytemuck::cast_slice::<_, u8>(&back) == bytemuck::cast_slice::<_, u8>(&data));
    assert!(buffer.byte_len() > 80 * MIB && gpu.usage().bytes - buffer.byte_len() < 66 * MIB);
    Ok(())
}

#[test]
fn every_byte_arrives_when_threads_share_a_copy() -> Result<()> {
    let gpu = support::gpu_with(|builder| builder.threads(3));
    // No byte is zero, and the parts cannot be equal.
    let data = Vec::from_iter(1..=251u8).repeat(30_011);
    let buffer = gpu.buffer_from(&data)?;
    assert!(gpu.download(&buffer)? == data);
    assert!(gpu.run(|recorder| recorder.read(&buffer))?.get()? == data);
    Ok(())
}

#[test]
fn empty_buffers_work_everywhere() -> Result<()> {
    let gpu = support::gpu();
    let (empty, other) = (gpu.buffer::<u32>(0)?, gpu.buffer_from::<u32>(&[])?);
    let pending = gpu.run(|recorder| {
        recorder.fill(&empty, 1)?;
        recorder.write(&empty, &[])?;
        recorder.copy(&empty, &other)?;
        recorder.read(&other)
    })?;
    assert_eq!((pending.get()?, gpu.download(&empty)?), (vec![], vec![]));
    Ok(())
}

#[test]
fn bad_requests_are_refused_by_name_and_record_nothing() -> Result<()> {
    let gpu = support::gpu();
    let buffer = gpu.buffer_with::<u32>(
        8,
        &BufferOptions {
            name: "counts",
            ..Default::default()
        },
    )?;
    assert_fails!(buffer.slice(4..9), GpuError::OutOfRange { name, start: 4, end: 9, len: 8, .. } if name == "counts");
    assert_fails!(buffer.slice(..=usize::MAX), GpuError::OutOfRange { .. });
    assert_fails!(
        buffer.cast::<[u32; 3]>(),
        GpuError::Misaligned {
            value: 32,
            alignment: 12,
            ..
        }
    );
    assert_fails!(
        gpu.buffer::<u64>(usize::MAX),
        GpuError::Limit {
            limit: "buffer_bytes",
            ..
        }
    );
    assert_fails!(gpu.buffer::<()>(1), GpuError::Invalid { .. });
    assert_fails!(
        gpu.upload(&buffer, &[1; 9]),
        GpuError::SizeMismatch {
            holds: 32,
            given: 36,
            ..
        }
    );

    let mut recorder = gpu.record()?;
    assert_fails!(
        recorder.write(&buffer, &[1]),
        GpuError::SizeMismatch {
            holds: 32,
            given: 4,
            ..
        }
    );
    assert_fails!(
        recorder.copy(&buffer.slice(..4)?, &buffer.slice(3..7)?),
        GpuError::Overlap { .. }
    );
    assert_fails!(
        recorder.fill(&buffer.bytes().slice(2..6)?, 0),
        GpuError::Misaligned { value: 2, .. }
    );
    assert_eq!(recorder.planned(), []);
    Ok(())
}

#[test]
fn more_usage_flags_can_be_asked_for() -> Result<()> {
    let gpu = support::gpu();
    let options = BufferOptions {
        usage: vk::BufferUsageFlags::VERTEX_BUFFER,
        ..Default::default()
    };
    let usage = gpu.buffer_with::<f32>(3, &options)?.usage();
    assert!(
        usage.contains(vk::BufferUsageFlags::VERTEX_BUFFER | vk::BufferUsageFlags::STORAGE_BUFFER)
    );
    Ok(())
}
