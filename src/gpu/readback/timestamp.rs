//! GPU timestamps, read back like any other data.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::Receipt;
use crate::Result;
use crate::gpu::Recorder;
use crate::gpu::device::objects::Owned;
use crate::gpu::error::check_feature;
use crate::gpu::record::commands::Command;

const QUERIES_IN_A_POOL: usize = 128;
const TICK_BYTES: u64 = size_of::<u64>() as u64;

/// The moment at which the GPU finished every command recorded before it.
#[derive(Clone)]
pub struct Timestamp {
    receipt: Arc<Receipt>,
    query: u32,
}

impl Timestamp {
    /// The GPU time from `earlier` to this, or at once an error if a frame is not done.
    /// It is zero if `earlier` is the later one.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let device = &self.receipt.mapped.buffer.identity().device;
        earlier.receipt.mapped.buffer.identity().check_on(device)?;
        // The counter wraps at its valid bits, so the difference is signed in those bits.
        let unused_bits = u64::BITS - device.clock.valid_bits;
        let ticks =
            (self.ticks()?.wrapping_sub(earlier.ticks()?) << unused_bits) as i64 >> unused_bits;
        Ok(Duration::from_nanos(
            (ticks as f64 * device.clock.nanoseconds_per_tick).round() as u64,
        ))
    }

    fn ticks(&self) -> Result<u64> {
        self.receipt
            .redeem()?
            .read_u64(u64::from(self.query) * TICK_BYTES)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Timestamp")
            .field("frame", &self.receipt.frame.number())
            .finish()
    }
}

/// One recorder's timestamps.
#[derive(Default)]
pub(in crate::gpu) struct Queries {
    pools: Vec<Owned<vk::QueryPool>>,
    /// Where the results of each pool in use go.
    receipts: Vec<Arc<Receipt>>,
    pools_reset: usize,
    len: usize,
}

impl Queries {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len;
        self.receipts.truncate(len.div_ceil(QUERIES_IN_A_POOL));
        self.pools_reset = self.pools_reset.min(self.receipts.len());
    }

    /// Resets the pools that came into use since the last call.
    ///
    /// # Safety
    /// `command_buffer` is recording.
    pub unsafe fn record_resets(
        &mut self,
        device: &ash::Device,
        command_buffer: vk::CommandBuffer,
    ) {
        for pool in &self.pools[self.pools_reset..self.receipts.len()] {
            // SAFETY: the caller's promise; the frame that last used the pool is over.
            unsafe {
                device.cmd_reset_query_pool(command_buffer, pool.raw, 0, QUERIES_IN_A_POOL as u32)
            };
        }
        self.pools_reset = self.receipts.len();
    }

    /// # Safety
    /// `command_buffer` is recording, and holds every timestamp.
    pub unsafe fn record_copies(&self, device: &ash::Device, command_buffer: vk::CommandBuffer) {
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        for (index, (pool, receipt)) in self.pools.iter().zip(&self.receipts).enumerate() {
            let count = (self.len - index * QUERIES_IN_A_POOL).min(QUERIES_IN_A_POOL) as u32;
            let target = receipt.mapped.buffer.raw();
            // SAFETY: the caller's promise; the buffer has room for a whole pool.
            unsafe {
                device.cmd_copy_query_pool_results(
                    command_buffer,
                    pool.raw,
                    0,
                    count,
                    target,
                    0,
                    TICK_BYTES,
                    flags,
                )
            };
        }
    }
}

impl Recorder {
    /// Marks the moment at which the GPU has finished every command so far. It adds no barrier.
    pub fn timestamp(&mut self) -> Result<Timestamp> {
        check_feature(
            "a timestamp",
            "timestamps",
            self.gpu().capabilities().timestamps,
        )?;
        let len = self.workspace.queries.len;
        let (index, query) = (len / QUERIES_IN_A_POOL, (len % QUERIES_IN_A_POOL) as u32);
        if index == self.workspace.queries.pools.len() {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(QUERIES_IN_A_POOL as u32);
            // SAFETY: the queue family has timestamps.
            let create = |raw: &ash::Device| unsafe { raw.create_query_pool(&info, None) };
            let pool =
                self.gpu()
                    .device()
                    .create("vkCreateQueryPool", "fanout timestamps", create)?;
            self.workspace.queries.pools.push(pool);
        }
        if query == 0 {
            let receipt = self.promise_pooled(QUERIES_IN_A_POOL as u64 * TICK_BYTES)?;
            self.workspace.queries.receipts.push(receipt);
        }
        let queries = &mut self.workspace.queries;
        queries.len += 1;
        let (pool, receipt) = (
            queries.pools[index].raw,
            Arc::clone(&queries.receipts[index]),
        );
        self.push(Command::Timestamp { pool, query });
        Ok(Timestamp { receipt, query })
    }
}
