#include "override/windows/inject.h"

#include "base/arithmetic.h"
#include "os/windows/api.h"
#include "os/windows/image.h"

#define INJECTION_MARK UINT64_C(0x31656c616853) /* "Shale1" */
#define INJECTION_ALIGNMENT ((size_t)64 << 10)  /* That of any reservation. */
#define INJECTION_REACH ((size_t)INT32_MAX)     /* From the image, since positions have 32 bits. */

#define PEB_IMAGE_POSITION 0x10
#define POLICY_ON_SIGNATURES 8
#define POLICY_SIGNED_ONLY 7UL

/* PROCESS_BASIC_INFORMATION. */
struct process_basics {
    uintptr_t exit_status;
    char *environment_block;
    uintptr_t unused[4];
};

#ifdef _MSC_VER
#pragma comment(lib, "ntdll")
#endif
__declspec(dllimport) long NtQueryInformationProcess(void *process, int kind, void *answer,
                                                     windows_dword size, windows_dword *length);
KERNEL32 int GetProcessMitigationPolicy(void *process, int policy, void *answer, size_t size);
KERNEL32 int ReadProcessMemory(void *process, const void *from, void *to, size_t size,
                               size_t *done);
KERNEL32 int WriteProcessMemory(void *process, void *to, const void *from, size_t size,
                                size_t *done);
KERNEL32 void *VirtualAllocEx(void *process, void *address, size_t size, windows_dword type,
                              windows_dword protection);
KERNEL32 int VirtualProtectEx(void *process, void *address, size_t size, windows_dword protection,
                              windows_dword *old_protection);
KERNEL32 size_t VirtualQueryEx(void *process, const void *address, struct windows_region *region,
                               size_t size);

/* What the new process receives, at the start of a reservation above its executable. */
struct parcel {
    uint64_t mark;
    struct injection injection;
    struct pe_directories original;
    uint64_t names[2];
    uint64_t slots[2];
    char function[PE_HINT_SIZE + sizeof "shale_version"];
    struct pe_import first; /* The executable's own imports follow, to make the new directory. */
};

/* The executable of another process. The pointers hold only there. */
struct remote_image {
    void *process;
    char *base;
    char *header_address;
    struct pe_header header;
};

static bool remote_read(const struct remote_image *image, const void *from, void *to, size_t size) {
    return ReadProcessMemory(image->process, from, to, size, NULL) != 0;
}

static bool remote_write(const struct remote_image *image, void *to, const void *from,
                         size_t size) {
    return WriteProcessMemory(image->process, to, from, size, NULL) != 0;
}

static bool remote_image_open(void *process, struct remote_image *image) {
    struct process_basics basics;
    uint32_t position = 0;
    image->process = process;
    if (NtQueryInformationProcess(process, 0, &basics, sizeof basics, NULL) != 0 ||
        !remote_read(image, basics.environment_block + PEB_IMAGE_POSITION, &image->base,
                     sizeof image->base) ||
        !remote_read(image, image->base + PE_HEADER_POSITION, &position, sizeof position))
        return false;
    image->header_address = image->base + position;
    return remote_read(image, image->header_address, &image->header, sizeof image->header);
}

static const char *remote_obstacle(const struct remote_image *image) {
    if (image->header.magic != PE_MAGIC_64_BITS)
        return "is a 32-bit program";
    if (image->header.machine != PE_MACHINE_X86_64)
        return "is built for another processor";
    if (image->header.directories.of[PE_DOTNET].position != 0)
        return "is a .NET program";
    windows_dword policy = 0;
    (void)GetProcessMitigationPolicy(image->process, POLICY_ON_SIGNATURES, &policy, sizeof policy);
    return (policy & POLICY_SIGNED_ONLY) != 0 ? "may load only signed DLLs" : NULL;
}

/* False past the last. */
static bool remote_import(const struct remote_image *image, size_t index, struct pe_import *dll) {
    const uint32_t position = image->header.directories.of[PE_IMPORTS].position;
    return position != 0 &&
           remote_read(image, image->base + position + index * sizeof *dll, dll, sizeof *dll) &&
           dll->dll_name != 0;
}

static char *remote_allocate(const struct remote_image *image, size_t size) {
    struct windows_region region;
    for (size_t position = image->header.image_size;; position += region.size) {
        position = round_up(position, INJECTION_ALIGNMENT);
        if (position + size > INJECTION_REACH ||
            VirtualQueryEx(image->process, image->base + position, &region, sizeof region) == 0)
            return NULL;
        if (region.state == WINDOWS_MEM_FREE &&
            VirtualAllocEx(image->process, image->base + position, size,
                           WINDOWS_MEM_RESERVE | WINDOWS_MEM_COMMIT, WINDOWS_PAGE_READWRITE))
            return image->base + position;
    }
}

/* The loader makes the slots writable. If the image does not say where they are, it takes them to
 * be in the section of the import directory, which is about to move. */
static struct pe_directory remote_slots(const struct remote_image *image) {
    const struct pe_header *const header = &image->header;
    const struct pe_directory stated = header->directories.of[PE_IMPORT_SLOTS];
    const char *const table =
        image->header_address + offsetof(struct pe_header, magic) + header->optional_size;
    struct pe_section section;
    for (size_t index = 0; stated.position == 0 && index < header->section_count; index++) {
        if (remote_read(image, table + index * sizeof section, &section, sizeof section) &&
            header->directories.of[PE_IMPORTS].position - section.position < section.size)
            return (struct pe_directory){section.position, section.size};
    }
    return stated;
}

static bool remote_set_directories(const struct remote_image *image,
                                   const struct pe_directories *directories) {
    char *const place = image->header_address + offsetof(struct pe_header, directories);
    windows_dword protection = WINDOWS_PAGE_READWRITE;
    if (!VirtualProtectEx(image->process, place, sizeof *directories, protection, &protection))
        return false;
    const bool written = remote_write(image, place, directories, sizeof *directories);
    (void)VirtualProtectEx(image->process, place, sizeof *directories, protection, &protection);
    return written;
}

static bool remote_add_import(const struct remote_image *image, const struct injection *injection) {
    struct pe_import dll;
    size_t count = 0;
    while (remote_import(image, count, &dll))
        count++;
    char *const place = remote_allocate(image, sizeof(struct parcel) + (count + 1) * sizeof dll);
    if (place == NULL)
        return false;

#define POSITION_OF(member) ((uint32_t)(place + offsetof(struct parcel, member) - image->base))
    const struct parcel parcel = {
        .mark = INJECTION_MARK,
        .injection = *injection,
        .original = image->header.directories,
        .names = {POSITION_OF(function)},
        .slots = {POSITION_OF(function)},
        .function = "\0\0shale_version",
        .first = {.names = POSITION_OF(names),
                  .dll_name = POSITION_OF(injection.dll),
                  .slots = POSITION_OF(slots)},
    };
    struct pe_directories directories = parcel.original;
    directories.of[PE_IMPORTS] =
        (struct pe_directory){POSITION_OF(first), (uint32_t)((count + 2) * sizeof dll)};
#undef POSITION_OF
    directories.of[PE_BOUND_IMPORTS] = (struct pe_directory){0, 0};
    directories.of[PE_IMPORT_SLOTS] = remote_slots(image);

    bool written = remote_write(image, place, &parcel, sizeof parcel);
    char *const others = place + offsetof(struct parcel, first) + sizeof dll;
    for (size_t index = 0; written && index < count; index++) {
        written = remote_import(image, index, &dll) &&
                  remote_write(image, others + index * sizeof dll, &dll, sizeof dll);
    }
    return written && remote_set_directories(image, &directories);
}

const char *injection_make(void *process, const struct injection *injection) {
    struct remote_image image;
    if (!remote_image_open(process, &image))
        return "does not let its memory be read";
    const char *const obstacle = remote_obstacle(&image);
    if (obstacle != NULL)
        return obstacle;
    return remote_add_import(&image, injection) ? NULL : "does not let its memory be changed";
}

const struct injection *injection_receive(void) {
    char *const base = GetModuleHandleA(NULL);
    struct pe_header *const header = pe_header_of(base);
    const uint32_t position = header->directories.of[PE_IMPORTS].position;
    if (position < header->image_size ||
        position % INJECTION_ALIGNMENT != offsetof(struct parcel, first))
        return NULL;
    const struct parcel *const parcel = (void *)(base + round_down(position, INJECTION_ALIGNMENT));
    if (parcel->mark != INJECTION_MARK)
        return NULL;
    struct pe_directories *const directories = &header->directories;
    windows_dword protection = WINDOWS_PAGE_READWRITE;
    if (VirtualProtect(directories, sizeof *directories, protection, &protection)) {
        *directories = parcel->original;
        (void)VirtualProtect(directories, sizeof *directories, protection, &protection);
    }
    return &parcel->injection;
}
