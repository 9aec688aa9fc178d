//! A Vulkan loader that shows the library's calls to a test, which may answer in the driver's place.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::LazyLock;

use fanout::gpu::{ash, vk};

use crate::support::host::system_entry;

/// A call on its way to the driver.
pub struct Call<'a> {
    /// The function's name, without a `KHR` suffix.
    pub name: &'a str,
    pub detail: Detail<'a>,
}

/// The argument of a call that tests care about.
pub enum Detail<'a> {
    None,
    Text(&'a CStr),
    Timeout(u64),
    Cache(vk::PipelineCache),
    Ranges(&'a [vk::MappedMemoryRange<'a>]),
}

type Hook = Box<dyn FnMut(&Call<'_>) -> Option<vk::Result>>;
type Function = unsafe extern "system" fn();

static SYSTEM: LazyLock<ash::Entry> = LazyLock::new(system_entry);

// Each test has its own thread, and calls the library only from that.
thread_local! {
    static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
    static REAL: RefCell<HashMap<&'static str, Function>> = RefCell::default();
}

/// The loader to hand to the library.
pub fn entry() -> ash::Entry {
    // SAFETY: the function passes on what the system's loader gives, which stays loaded.
    unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        })
    }
}

/// Shows this thread's calls to `hook` until the guard drops. A call that it answers goes no further.
pub fn intercept(hook: impl FnMut(&Call<'_>) -> Option<vk::Result> + 'static) -> Interception {
    HOOK.set(Some(Box::new(hook)));
    Interception
}

#[must_use]
pub struct Interception;

impl Drop for Interception {
    fn drop(&mut self) {
        HOOK.set(None);
    }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are the caller's.
    unsafe {
        wrap(
            CStr::from_ptr(name),
            SYSTEM.get_instance_proc_addr(instance, name)?,
        )
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the function was stored under its own name, and the arguments are the caller's.
    unsafe {
        let real = transmute::<Function, vk::PFN_vkGetDeviceProcAddr>(real("vkGetDeviceProcAddr"));
        wrap(CStr::from_ptr(name), real(device, name)?)
    }
}

fn real(name: &str) -> Function {
    REAL.with_borrow(|real| real[name])
}

fn wrap(name: &CStr, function: Function) -> vk::PFN_vkVoidFunction {
    let name = name.to_str().unwrap_or_default().trim_end_matches("KHR");
    let Some((name, wrapper)) = wrapper(name) else {
        return Some(function);
    };
    REAL.with_borrow_mut(|real| real.insert(name, function));
    // SAFETY: the caller casts the pointer back to the type that goes with the name.
    Some(unsafe { transmute::<*const (), Function>(wrapper) })
}

type In = *const c_void;
type Out = *mut c_void;
/// A handle that is a pointer, such as a device.
type Owner = *mut c_void;
type Handle = u64;

/// Declares a wrapper for each function, all of which return a result.
macro_rules! wrappers {
    ($($name:ident($($argument:ident: $type:ty),*) $(=> $detail:expr)?;)*) => {
        fn wrapper(name: &str) -> Option<(&'static str, *const ())> {
            $(
                #[allow(non_snake_case)]
                unsafe extern "system" fn $name($($argument: $type),*) -> vk::Result {
                    // SAFETY: the arguments are valid for this function, which was stored under its own name.
                    unsafe {
                        let detail = None$(.or(Some($detail)))?.unwrap_or(Detail::None);
                        let call = Call { name: stringify!($name), detail };
                        HOOK.with_borrow_mut(|hook| hook.as_mut()?(&call)).unwrap_or_else(|| {
                            transmute::<Function, unsafe extern "system" fn($($type),*) -> vk::Result>(real(call.name))($($argument),*)
                        })
                    }
                }
            )*
            match name {
                "vkGetDeviceProcAddr" => Some(("vkGetDeviceProcAddr", get_device_proc_addr as *const ())),
                "vkCmdBeginDebugUtilsLabelEXT" => Some(("vkCmdBeginDebugUtilsLabelEXT", begin_label as *const ())),
                $(stringify!($name) => Some((stringify!($name), $name as *const ())),)*
                _ => None,
            }
        }
    };
}

wrappers! {
    vkCreateInstance(info: In, callbacks: In, out: Out);
    vkCreateDevice(physical: Owner, info: In, callbacks: In, out: Out);
    vkCreateBuffer(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateImage(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateImageView(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateSampler(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateShaderModule(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateDescriptorSetLayout(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateDescriptorUpdateTemplate(device: Owner, info: In, callbacks: In, out: Out);
    vkCreatePipelineLayout(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateDescriptorPool(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateCommandPool(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateQueryPool(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateSemaphore(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateFence(device: Owner, info: In, callbacks: In, out: Out);
    vkCreateComputePipelines(device: Owner, cache: vk::PipelineCache, count: u32, infos: In, callbacks: In, out: Out)
        => Detail::Cache(cache);
    vkAllocateMemory(device: Owner, info: In, callbacks: In, out: Out);
    vkAllocateDescriptorSets(device: Owner, info: In, out: Out);
    vkAllocateCommandBuffers(device: Owner, info: In, out: Out);
    vkMapMemory(device: Owner, memory: Handle, offset: u64, size: u64, flags: u32, out: Out);
    vkBindBufferMemory(device: Owner, buffer: Handle, memory: Handle, offset: u64);
    vkBindImageMemory(device: Owner, image: Handle, memory: Handle, offset: u64);
    vkResetCommandPool(device: Owner, pool: Handle, flags: u32);
    vkResetFences(device: Owner, count: u32, fences: In);
    vkBeginCommandBuffer(commands: Owner, info: In);
    vkEndCommandBuffer(commands: Owner);
    vkQueueSubmit(queue: Owner, count: u32, infos: In, fence: Handle);
    vkQueueWaitIdle(queue: Owner) => Detail::Timeout(u64::MAX);
    vkDeviceWaitIdle(device: Owner) => Detail::Timeout(u64::MAX);
    vkWaitSemaphores(device: Owner, info: In, timeout: u64) => Detail::Timeout(timeout);
    vkWaitForFences(device: Owner, count: u32, fences: In, all: u32, timeout: u64) => Detail::Timeout(timeout);
    vkGetSemaphoreCounterValue(device: Owner, semaphore: Handle, out: Out);
    vkGetFenceStatus(device: Owner, fence: Handle);
    vkFlushMappedMemoryRanges(device: Owner, count: u32, ranges: In)
        => Detail::Ranges(std::slice::from_raw_parts(ranges.cast(), count as usize));
    vkInvalidateMappedMemoryRanges(device: Owner, count: u32, ranges: In)
        => Detail::Ranges(std::slice::from_raw_parts(ranges.cast(), count as usize));
    vkSetDebugUtilsObjectNameEXT(device: Owner, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>)
        => Detail::Text(CStr::from_ptr((*info).p_object_name));
}

unsafe extern "system" fn begin_label(
    commands: vk::CommandBuffer,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    const NAME: &str = "vkCmdBeginDebugUtilsLabelEXT";
    // SAFETY: the label is valid, and the function was stored under its own name.
    unsafe {
        let call = Call {
            name: NAME,
            detail: Detail::Text(CStr::from_ptr((*label).p_label_name)),
        };
        HOOK.with_borrow_mut(|hook| hook.as_mut()?(&call));
        transmute::<Function, vk::PFN_vkCmdBeginDebugUtilsLabelEXT>(real(NAME))(commands, label);
    }
}
