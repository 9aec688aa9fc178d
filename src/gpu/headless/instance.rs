//! A Vulkan instance of the library's own, with the validation layer if it is asked for.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use ash::{ext, vk};

use crate::Result;
use crate::gpu::GpuError;
use crate::gpu::error::vulkan_error;
use crate::gpu::loader::changing_list;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

pub(super) type Listener = Arc<dyn Fn(&str) + Send + Sync>;

pub(super) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub api_version: u32,
    pub has_debug_utils: bool,
    messenger: vk::DebugUtilsMessengerEXT,
    /// Boxed to give the layer a thin pointer that does not move.
    _listener: Option<Box<Listener>>,
}

impl Instance {
    pub fn new(
        entry: ash::Entry,
        newest_version: u32,
        wants_labels: bool,
        listener: Option<Listener>,
    ) -> Result<Self> {
        // SAFETY: the loader is loaded.
        let loader_version = unsafe { entry.try_enumerate_instance_version() }
            .map_err(|result| vulkan_error("vkEnumerateInstanceVersion", result))?;
        let api_version = loader_version
            .unwrap_or(vk::API_VERSION_1_0)
            .min(newest_version);
        let offers = |layer: Option<&CStr>, extension: &CStr| {
            // SAFETY: as above.
            let offered =
                changing_list(|| unsafe { entry.enumerate_instance_extension_properties(layer) })
                    .unwrap_or_default();
            offered
                .iter()
                .any(|found| found.extension_name_as_c_str() == Ok(extension))
        };

        let listener = listener.map(Box::new);
        let has_debug_utils =
            listener.is_some() || wants_labels && offers(None, ext::debug_utils::NAME);
        let mut extensions =
            Vec::from_iter(has_debug_utils.then_some(ext::debug_utils::NAME.as_ptr()));
        let application = vk::ApplicationInfo::default()
            .engine_name(c"fanout")
            .api_version(api_version);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);

        let layers = [VALIDATION_LAYER.as_ptr()];
        let settings = [c"validate_sync", c"syncval_shader_accesses_heuristic"].map(switch_on);
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let synchronization = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut features =
            vk::ValidationFeaturesEXT::default().enabled_validation_features(&synchronization);
        if listener.is_some() {
            info = info.enabled_layer_names(&layers);
            // Newer layers take settings, and without the heuristic they ignore what shaders touch.
            if offers(Some(VALIDATION_LAYER), ext::layer_settings::NAME) {
                extensions.push(ext::layer_settings::NAME.as_ptr());
                info = info.push_next(&mut settings);
            } else {
                extensions.push(ext::validation_features::NAME.as_ptr());
                info = info.push_next(&mut features);
            }
        }

        // SAFETY: everything that the info points to outlives the call.
        let created = changing_list(|| unsafe {
            entry.create_instance(&info.enabled_extension_names(&extensions), None)
        });
        let raw = created.map_err(|result| match result {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => GpuError::NoDriver {
                cause: "the loader knows of none that works".into(),
            }
            .into(),
            vk::Result::ERROR_LAYER_NOT_PRESENT => GpuError::NoValidationLayer.into(),
            result => vulkan_error("vkCreateInstance", result),
        })?;
        let mut instance = Self {
            entry,
            raw,
            api_version,
            has_debug_utils,
            messenger: Default::default(),
            _listener: listener,
        };
        if let Some(listener) = &instance._listener {
            use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(forward))
                .user_data(std::ptr::from_ref::<Listener>(listener).cast_mut().cast());
            // SAFETY: the extension is enabled, and the listener outlives the messenger.
            let messenger = unsafe {
                instance
                    .debug_utils()
                    .create_debug_utils_messenger(&info, None)
            };
            instance.messenger = messenger
                .map_err(|result| vulkan_error("vkCreateDebugUtilsMessengerEXT", result))?;
        }
        Ok(instance)
    }

    fn debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device made from the instance owns it, and is destroyed first.
        unsafe {
            if self.messenger != vk::DebugUtilsMessengerEXT::null() {
                self.debug_utils()
                    .destroy_debug_utils_messenger(self.messenger, None);
            }
            changing_list(|| self.raw.destroy_instance(None));
        }
    }
}

fn switch_on(setting: &'static CStr) -> vk::LayerSettingEXT<'static> {
    static ON: vk::Bool32 = vk::TRUE;
    vk::LayerSettingEXT {
        value_count: 1,
        p_values: std::ptr::from_ref(&ON).cast(),
        ..vk::LayerSettingEXT::default()
            .layer_name(VALIDATION_LAYER)
            .setting_name(setting)
            .ty(vk::LayerSettingTypeEXT::BOOL32)
    }
}

unsafe extern "system" fn forward(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    listener: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that the messenger was made with.
    let (message, listener) =
        unsafe { ((*data).message_as_c_str(), &*listener.cast::<Listener>()) };
    listener(&message.unwrap_or_default().to_string_lossy());
    vk::FALSE
}
