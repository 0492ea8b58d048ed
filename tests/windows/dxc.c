// Compiles HLSL files with dxcompiler.dll, through the interface and with the arguments that wgpu's DX12 backend uses.
//
// Each line of standard input is "FILE ENTRY_POINT PROFILE". The exit status is 0 if there is at least one line, and
// every file compiles to DXIL that the validator has signed.
//
// MinGW has no dxcapi.h, so the interfaces are declared here. Without windows.h, the host's compiler can lint the file.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#define MAX_SOURCE_BYTES (1 << 22)
#define UTF8_CODE_PAGE 65001

typedef uint32_t Guid[4];

typedef struct {
  const void *data;
  size_t size;
  uint32_t encoding;
} DxcBuffer;

// A COM object, which starts with a pointer to its method table.
typedef struct {
  void *const *methods;
} Object;

// The indices and signatures of the methods of IUnknown, IDxcBlob, IDxcOperationResult and IDxcCompiler3.
enum { RELEASE = 2, GET_BUFFER_POINTER = 3, GET_BUFFER_SIZE = 4 };
enum { GET_STATUS = 3, GET_RESULT = 4, GET_ERROR_BUFFER = 5, COMPILE = 3 };
typedef uint32_t (*Release)(Object *);
typedef const char *(*GetBufferPointer)(Object *);
typedef size_t (*GetBufferSize)(Object *);
typedef int32_t (*GetOutput)(Object *, void *output);
typedef int32_t (*Compile)(Object *, const DxcBuffer *, const wchar_t **arguments, uint32_t argument_count,
                           Object *include_handler, const Guid result_id, Object **result);

// In dxcompiler.dll.
int32_t DxcCreateInstance(const Guid class_id, const Guid interface_id, Object **instance);
// In ole32.dll.
int32_t IIDFromString(const wchar_t *text, Guid id);

static void release_object(Object *object) {
  if (object) ((Release)object->methods[RELEASE])(object);
}

static size_t get_blob_size(Object *blob) { return blob ? ((GetBufferSize)blob->methods[GET_BUFFER_SIZE])(blob) : 0; }

static const char *get_blob_data(Object *blob) { return ((GetBufferPointer)blob->methods[GET_BUFFER_POINTER])(blob); }

// Whether `container` has the digest that the validator writes after its magic number. Direct3D rejects it otherwise.
static int is_signed(Object *container) {
  static const char ZERO_DIGEST[16] = {0};
  return get_blob_size(container) > 20 && memcmp(get_blob_data(container) + 4, ZERO_DIGEST, sizeof ZERO_DIGEST);
}

// Returns NULL on success, and otherwise the cause. The compiler's own messages go to stderr.
static const char *compile_file(Object *compiler, const wchar_t *path, const wchar_t *entry_point,
                                const wchar_t *profile) {
  static char source[MAX_SOURCE_BYTES];
  char narrow_path[256];
  snprintf(narrow_path, sizeof narrow_path, "%ls", path);
  FILE *file = fopen(narrow_path, "rb");
  if (!file) return "cannot open the file";
  DxcBuffer buffer;
  buffer.data = source;
  buffer.size = fread(source, 1, sizeof source, file);
  buffer.encoding = UTF8_CODE_PAGE;
  fclose(file);
  if (buffer.size == sizeof source) return "the file exceeds MAX_SOURCE_BYTES";

  const wchar_t *arguments[] = {path, L"-E", entry_point, L"-T", profile, L"-HV", L"2018", L"-no-warnings", L"-Ges"};
  const uint32_t argument_count = sizeof arguments / sizeof *arguments;
  Guid result_id;
  IIDFromString(L"{58346cda-dde7-4497-9461-6f87af5e0659}", result_id);  // IDxcResult
  Object *result = NULL, *errors = NULL, *container = NULL;
  if (((Compile)compiler->methods[COMPILE])(compiler, &buffer, arguments, argument_count, NULL, result_id, &result)) {
    return "IDxcCompiler3::Compile failed";
  }
  int32_t status = -1;
  ((GetOutput)result->methods[GET_STATUS])(result, &status);
  ((GetOutput)result->methods[GET_ERROR_BUFFER])(result, &errors);
  ((GetOutput)result->methods[GET_RESULT])(result, &container);
  // wgpu treats any message as an error.
  const int message_length = get_blob_size(errors) ? (int)strnlen(get_blob_data(errors), get_blob_size(errors)) : 0;
  if (message_length) fprintf(stderr, "%.*s\n", message_length, get_blob_data(errors));
  const char *cause = status || message_length ? "compilation failed" : is_signed(container) ? NULL : "unsigned DXIL";
  release_object(container);
  release_object(errors);
  release_object(result);
  return cause;
}

int main(void) {
  Guid class_id, interface_id;
  IIDFromString(L"{73e22d93-e6ce-47f3-b5bf-f0664f39c1b0}", class_id);      // CLSID_DxcCompiler
  IIDFromString(L"{228b4687-5a6a-4730-900c-9702b2203f54}", interface_id);  // IDxcCompiler3
  Object *compiler = NULL;
  if (DxcCreateInstance(class_id, interface_id, &compiler)) {
    fputs("error: DxcCreateInstance failed\n", stderr);
    return 1;
  }
  int file_count = 0, failure_count = 0;
  wchar_t path[256], entry_point[256], profile[16];
  for (; scanf("%255ls %255ls %15ls", path, entry_point, profile) == 3; file_count++) {
    const char *cause = compile_file(compiler, path, entry_point, profile);
    if (cause) {
      fprintf(stderr, "error: %ls: %s\n", path, cause);
      failure_count++;
    }
  }
  release_object(compiler);
  printf("DXC compiled %d of %d files\n", file_count - failure_count, file_count);
  return file_count == 0 || failure_count > 0;
}
