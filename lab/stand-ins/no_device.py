"""A vLLM platform with no device. vLLM finds it as a plugin, through no_device-0.dist-info."""

from vllm.platforms.interface import Platform, PlatformEnum


class NoDevice(Platform):
    _enum = PlatformEnum.OOT
    device_name = device_type = "cpu"


def register() -> str:
    return "no_device.NoDevice"
