"""Writes a Go renderer's buffer as a tensor. Needs torch and cuda-bindings.

docs/processes.md describes the protocol.
"""

import json
import socket
import struct
import sys
from typing import TypeVar

import torch
from cuda.bindings import driver as cu

T = TypeVar("T")


def check(result: tuple[cu.CUresult, T]) -> T:
    if result[0] != cu.CUresult.CUDA_SUCCESS:
        raise RuntimeError(result[0])
    return result[1]


peer = socket.socket(socket.AF_UNIX)
peer.connect(sys.argv[1])
header, fds, _, _ = socket.recv_fds(peer, 12, 128)
magic, version, length = struct.unpack("<4sII", header)
if (magic, version) != (b"VKCU", 1) or length > 65536:
    sys.exit("this is no hand-over of version 1")
described = json.loads(peer.recv(length, socket.MSG_WAITALL))
resource = described["resources"][0]
block = described["blocks"][resource["block"]]
gpus = [str(torch.cuda.get_device_properties(i).uuid).replace("-", "") for i in range(torch.cuda.device_count())]
if described["gpu"] not in gpus or len(fds) != len(described["blocks"]) or block["allocator"] != "vulkan":
    peer.sendall(b"RI need Vulkan's memory, on a GPU that I can see")
    sys.exit(1)
torch.cuda.set_device(gpus.index(described["gpu"]))
torch.zeros(1, device="cuda")  # makes PyTorch's context current

handle = cu.CUDA_EXTERNAL_MEMORY_HANDLE_DESC()
handle.type = cu.CUexternalMemoryHandleType.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD
handle.handle.fd = fds[resource["block"]]
handle.size = block["size"]
handle.flags = int(block["dedicated"])
whole = cu.CUDA_EXTERNAL_MEMORY_BUFFER_DESC()
whole.size = block["size"]
start = int(check(cu.cuExternalMemoryGetMappedBuffer(check(cu.cuImportExternalMemory(handle)), whole)))


class Vertices:
    __cuda_array_interface__ = {
        "version": 3,
        "data": (start + resource["offset"], False),
        "typestr": "<f4",
        "shape": (resource["buffer"]["size"] // 8, 2),
    }


vertices = torch.as_tensor(Vertices(), device="cuda")  # the renderer's memory, not a copy
peer.sendall(b"A")
frame = 0
while peer.recv(1) == b"P":
    frame += 1
    vertices[:, 0] = torch.arange(len(vertices), device="cuda")
    vertices[:, 1] = frame
    torch.cuda.synchronize()  # a pass says that the work has finished
    peer.sendall(b"P")
