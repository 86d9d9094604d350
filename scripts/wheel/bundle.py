"""Prepares an unpacked wheel, and copies of its shared libraries, for `auditwheel repair`."""

import argparse
import json
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from elftools.elf.elffile import ELFFile
from licenses import write_licenses

# From the tools environment, where they have the same ABI. Its environment.yml says why.
REPLACED_LIBRARIES = re.compile(r"lib(archive|blas|cblas|lapack|gomp)\.so")
# OpenCV links these for neural networks, JPEG XL, OpenEXR and AV1 encoding, which vinea never uses.
OMITTED_LIBRARIES = re.compile(r"lib(opencv_dnn|jxl\w*|OpenEXR|aom|rav1e|SvtAv1Enc)\.so")
# OpenCV calls this OpenEXR constructor when it registers its codecs, so it must not throw.
NO_OP_SYMBOLS = re.compile(r"_ZN\d+Imf_\w+14ChromaticitiesC[12]")
PYTORCH_LIBRARIES = re.compile(r"lib(c10|torch_cpu)\.so")
OMITTED_SONAME = "libvinea_omitted.so"
SUPPLEMENT_SONAME = "libvinea_stdcxx_supplement.so"


def run_tool(*arguments: str | Path) -> str:
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def list_needed(binary: Path) -> list[str]:
    return run_tool("patchelf", "--print-needed", binary).split()


def list_symbols(binary: Path, selection: str) -> dict[str, str]:
    """Maps dynamic symbols to their versions. `selection` is "defined" or "undefined"."""
    lines = run_tool("nm", "--dynamic", f"--{selection}-only", "--just-symbols", binary).split()
    return {line.partition("@")[0]: line.rpartition("@")[2] * ("@" in line) for line in lines}


def link_library(output: Path, version_nodes: str, *inputs: str | Path) -> None:
    with tempfile.NamedTemporaryFile("w") as version_script:
        version_script.write(version_nodes)
        version_script.flush()
        options = f"-Wl,-soname,{output.name},--version-script,{version_script.name}"
        options += ",--gc-sections,--as-needed,--no-undefined,--strip-all"
        run_tool("g++", "-O2", "-shared", "-fPIC", options, *inputs, "-o", output)


class Bundle:
    """The wheel's own binaries, and copies of the libraries that they load."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.environment: Path = arguments.environment
        self.tools: Path = arguments.tools
        self.ffmpeg: Path = arguments.ffmpeg
        self.library_directory: Path = arguments.library_directory
        self.package: Path = arguments.wheel_tree / "vinea"
        self.own_binaries = [*self.package.rglob("*.so"), *self.package.glob("bin/*")]
        self.binaries = list(self.own_binaries)
        # The original file of each bundled soname.
        self.sources: dict[str, Path] = {}
        policies = json.loads((files("auditwheel.policy") / "manylinux-policy.json").read_text())
        (policy,) = (each for each in policies if f"{each['name']}_x86_64" == arguments.platform)
        self.system_libraries = {*policy["lib_whitelist"], "ld-linux-x86-64.so.2"}
        self.system_versions = {
            f"{name}_{number}"
            for name, numbers in policy["symbol_versions"]["x86_64"].items()
            for number in numbers
        }

    def find_library(self, soname: str) -> Path:
        prefixes = [self.ffmpeg, self.environment, self.tools]
        for prefix in [self.tools] if REPLACED_LIBRARIES.match(soname) else prefixes:
            if (path := prefix / "lib" / soname).exists():
                return path.resolve()
        raise FileNotFoundError(f"{soname} is in none of {prefixes}")

    def copy_libraries(self) -> None:
        self.library_directory.mkdir()
        excluded = self.system_libraries | {binary.name for binary in self.own_binaries}
        # The list grows during the iteration, up to the transitive closure.
        for binary in self.binaries:
            for soname in list_needed(binary):
                if soname in excluded or soname in self.sources:
                    continue
                if not OMITTED_LIBRARIES.match(soname) and not PYTORCH_LIBRARIES.match(soname):
                    self.sources[soname] = self.find_library(soname)
                    copy = self.library_directory / soname
                    self.binaries.append(shutil.copyfile(self.sources[soname], copy))
        run_tool("strip", "--strip-unneeded", *self.binaries)

    def erase_build_prefixes(self) -> None:
        """Stops OpenSSL and others from reading files under the build machine's paths."""
        for binary in self.binaries:
            content = binary.read_bytes()
            for prefix in map(bytes, (self.environment, self.tools, self.ffmpeg)):
                # A path of equal length, under which no file can exist.
                content = content.replace(prefix, b"/dev/null".ljust(len(prefix), b"/"))
            if len(content) != binary.stat().st_size:
                raise ValueError("the path of each environment must have at least 9 characters")
            binary.write_bytes(content)

    def rename_zlib_ng_versions(self) -> None:
        """auditwheel takes zlib-ng's symbol versions for too new versions of the system's zlib."""
        for binary in self.binaries:
            binary.write_bytes(binary.read_bytes().replace(b"\0ZLIB_NG_", b"\0ZLIBNG__"))

    def omit_unused_libraries(self) -> None:
        """Links, in place of OMITTED_LIBRARIES, one whose functions throw."""
        symbols: dict[str, str] = {}
        for binary in self.binaries:
            if omitted := list(filter(OMITTED_LIBRARIES.match, list_needed(binary))):
                if binary in self.own_binaries:
                    raise ValueError(f"{binary.name} links {omitted}, which the wheel omits")
                imported = list_symbols(binary, "undefined")
                for soname in omitted:
                    defined = list_symbols(self.find_library(soname), "defined")
                    symbols |= {name: imported[name] for name in imported.keys() & defined.keys()}
                    run_tool("patchelf", "--replace-needed", soname, OMITTED_SONAME, binary)
        # The dynamic loader requires each version that the importing binaries name.
        version_nodes = ""
        for version in sorted(set(symbols.values()) - {""}):
            names = sorted(name for name in symbols if symbols[name] == version)
            version_nodes += f"{version} {{ {';'.join(names)}; }};"
        with tempfile.NamedTemporaryFile("w", suffix=".cc") as source:
            source.write("#include <stdexcept>\n")
            for symbol in sorted(symbols):
                error = f'std::runtime_error("vinea\'s wheel omits {symbol}")'
                body = "" if NO_OP_SYMBOLS.match(symbol) else f"throw {error};"
                source.write(f'extern "C" void {symbol}() {{ {body} }}\n')
            source.flush()
            link_library(self.library_directory / OMITTED_SONAME, version_nodes, source.name)
        self.binaries.append(self.library_directory / OMITTED_SONAME)

    def rename_blas_symbols(self) -> None:
        """Stops the reference BLAS from interposing on the faster MKL inside LibTorch."""
        blas_libraries = self.library_directory.glob("lib*la[ps]*.so.3")
        symbols = {symbol for each in blas_libraries for symbol in list_symbols(each, "defined")}
        with tempfile.NamedTemporaryFile("w") as name_map:
            name_map.writelines(f"{symbol} vinea_{symbol}\n" for symbol in sorted(symbols))
            name_map.flush()
            for binary in self.binaries:
                if any(
                    re.match(r"lib(c?blas|lapack)\.", name)
                    for name in (binary.name, *list_needed(binary))
                ):
                    run_tool("patchelf", "--rename-dynamic-symbols", name_map.name, binary)

    def is_too_new(self, version: str) -> bool:
        return version.startswith(("GLIBCXX_", "CXXABI_")) and version not in self.system_versions

    def list_too_new_symbols(self, binary: Path) -> set[str]:
        symbols = list_symbols(binary, "undefined")
        return {symbol for symbol, version in symbols.items() if self.is_too_new(version)}

    def lower_required_versions(self, binary: Path) -> None:
        """Overwrites each too new Elf64_Vernaux with the oldest one's hash and name."""
        with binary.open("r+b") as file:
            section = ELFFile(file).get_section_by_name(".gnu.version_r")
            offset = section["sh_offset"]
            for requirement, versions in [(r, list(v)) for r, v in section.iter_versions()]:
                version_offset = offset + requirement["vn_aux"]
                for version in versions:
                    if self.is_too_new(version.name):
                        oldest = next(v for v in versions if not self.is_too_new(v.name))
                        file.seek(version_offset)
                        fields = oldest["vna_hash"], 0, version["vna_other"], oldest["vna_name"]
                        file.write(struct.pack("<IHHI", *fields))
                    version_offset += version["vna_next"]
                offset += requirement["vn_next"]

    def supplement_libstdcxx(self) -> None:
        """Provides the symbols that are newer than the platform's libstdc++.

        A second libstdc++ cannot be bundled: the trainer exchanges exceptions and streams with
        PyTorch, which uses the system's.
        """
        imports = {binary: self.list_too_new_symbols(binary) for binary in self.binaries}
        symbols = set[str]().union(*imports.values())
        supplement = self.library_directory / SUPPLEMENT_SONAME
        source = Path(__file__).with_name("libstdcxx_supplement.cc")
        archive = run_tool("g++", "-print-file-name=libstdc++.a").strip()
        index = run_tool("nm", "--print-armap", "--quiet", archive)
        members: Mapping[str, str] = dict(re.findall(r"^(\S+) in (\S+)$", index, re.MULTILINE))
        handwritten = re.findall(r'__asm__\("(\w+)"\)', source.read_text())
        names = sorted({members[symbol] for symbol in symbols.difference(handwritten)})
        with tempfile.TemporaryDirectory() as directory:
            run_tool("ar", "x", "--output", directory, archive, *names)
            objects = [Path(directory, name) for name in names]
            version_node = f"{{ global: {';'.join(sorted(symbols))}; local: *; }};"
            link_library(supplement, version_node, source, *objects)
        self.binaries.append(supplement)
        for binary, imported in imports.items():
            if imported:
                self.lower_required_versions(binary)
                run_tool("patchelf", "--add-needed", SUPPLEMENT_SONAME, binary)

    def set_search_paths(self) -> None:
        run_tool("patchelf", "--remove-rpath", *self.binaries)
        for binary in self.own_binaries:
            relative = "lib" if binary.parent == self.package else "../lib"
            run_tool("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{relative}", binary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", required=True)
    for name in ("wheel-tree", "environment", "tools", "ffmpeg", "library-directory"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    arguments = parser.parse_args()

    bundle = Bundle(arguments)
    bundle.copy_libraries()
    bundle.erase_build_prefixes()
    bundle.rename_zlib_ng_versions()
    bundle.omit_unused_libraries()
    bundle.supplement_libstdcxx()
    bundle.rename_blas_symbols()
    bundle.set_search_paths()
    (dist_info,) = arguments.wheel_tree.glob("*.dist-info")
    output_directory = dist_info / "licenses/third-party"
    write_licenses(
        bundle.sources, bundle.environment, bundle.tools, bundle.ffmpeg, output_directory
    )


if __name__ == "__main__":
    main()
