"""The Vulkan driver on which the GPU renderer is tested."""

from places import ROOT

LAVAPIPE = next((ROOT / ".env/share/vulkan/icd.d").glob("lvp_icd.*.json"))
# Its leaks are not ours to check, and all tests share the shaders that it compiles.
ON_LAVAPIPE = {
    "VK_DRIVER_FILES": LAVAPIPE,
    "MESA_SHADER_CACHE_DIR": ROOT / "build/shaders",
    "LSAN_OPTIONS": "detect_leaks=0",
}
