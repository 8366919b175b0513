// lld's ELF linker. With --heap alone, it says whose heap it runs on.
#include <lld/Common/Driver.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/MemAlloc.h>

#include <cstdio>
#include <cstring>

LLD_HAS_DRIVER(elf)

extern "C" __attribute__((weak)) bool shale_owns(const void *address);

// The packaged LTO library asks for the Polly plug-in, which is left out.
namespace llvm {
class PassBuilder;
struct PassPluginLibraryInfo {
    uint32_t version;
    const char *name;
    const char *release;
    void (*register_callbacks)(PassBuilder &);
};
} // namespace llvm

llvm::PassPluginLibraryInfo getPollyPluginInfo() {
    return {1, "Polly", "", [](llvm::PassBuilder &) {}};
}

static bool on_shale() {
    return shale_owns != nullptr && shale_owns(llvm::allocate_buffer(100, 8)) &&
           shale_owns(new int()) && shale_owns(std::fopen("/dev/null", "r"));
}

int main(int argc, char **argv) {
    const llvm::InitLLVM initialised(argc, argv);
    if (argc == 2 && std::strcmp(argv[1], "--heap") == 0)
        return std::puts(on_shale() ? "shale" : "system") < 0;
    const llvm::ArrayRef<const char *> arguments(argv, argv + argc);
    return lld::lldMain(arguments, llvm::outs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}})
        .retCode;
}
