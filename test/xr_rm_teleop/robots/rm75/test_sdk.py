"""The private parts of RealMan's SDK that the driver needs. Another version of the SDK may lack them."""

import ctypes

from Robotic_Arm import rm_ctypes_wrap


def test_the_installed_sdk_has_the_private_symbols():
    [loaded] = rm_ctypes_wrap._libs.values()
    library = loaded.access["cdecl"]
    assert ctypes.addressof(ctypes.c_ulong.in_dll(library, "thread_id"))
    assert callable(library.thread_socket_receive)
    assert callable(rm_ctypes_wrap.rm_realtime_arm_state_call_back)
