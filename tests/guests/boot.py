"""A guest's kernel, and the first files that it sees."""
import lzma
import shutil
import stat

from catalog import RELEASE, X86_64
from packages import apt, unpack
from store import cached

# What a shared folder needs, in the order of loading. Each kernel has only some as modules.
MODULES = ("virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci "
           "netfs fscache 9pnet 9pnet_virtio 9p").split()
XZ_MAGIC = b"\xfd7zXZ\0"


def inflated(image):
    """An x86-64 kernel takes seconds to inflate itself under emulation. qemu can start its ELF."""
    if XZ_MAGIC in image[:65536]:
        return lzma.LZMADecompressor().decompress(image[image.index(XZ_MAGIC):])
    return image


def kernel(guest):
    """A folder with `image` and the modules."""
    def make(folder):
        files = folder / "files"
        files.mkdir()
        with apt(guest.release, guest.cpu) as source:
            package = source.fetch(source.first_dependency(f"linux-image-{guest.flavour}"))
            unpack(package, files, "./boot/*", "*/virtio/*", "*/kernel/fs/*", "*/net/9p/*")
        image = next(files.glob("boot/vmlinuz-*")).read_bytes()
        (folder / "image").write_bytes(inflated(image) if guest.cpu == X86_64 else image)
        for name in MODULES:
            for module in files.rglob(f"{name}.ko*"):
                with (lzma.open if module.suffix == ".xz" else open)(module, "rb") as data:
                    (folder / f"{name}.ko").write_bytes(data.read())
        shutil.rmtree(files)

    return cached(f"kernel-{guest.release}-{guest.flavour}", MODULES, make)


def busybox(cpu):
    def make(folder):
        with apt(RELEASE, cpu) as source:
            unpack(source.fetch("busybox-static"), folder, "*/bin/busybox")

    return next(cached(f"busybox-{cpu.debian}", RELEASE, make).rglob("busybox"))


def cpio(files):
    """An archive in the "newc" format, of programs in the root folder."""
    archive = bytearray()
    for inode, (name, data) in enumerate([*files.items(), ("TRAILER!!!", b"")], 1):
        fields = inode, stat.S_IFREG | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in header.encode(), data:
            archive += part + bytes(-len(part) % 4)
    return archive


def initramfs(guest, files):
    modules = [path for name in MODULES for path in kernel(guest).glob(f"{name}.ko")]
    return cpio({"busybox": busybox(guest.cpu).read_bytes(), **files,
                 **{f"{order:02}-{path.name}": path.read_bytes()
                    for order, path in enumerate(modules)}})
