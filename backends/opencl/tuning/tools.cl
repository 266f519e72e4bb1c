// These are OpenCL's meanings of the words in which the sources of backends/data are written, which follow.
typedef uint U32;
typedef ulong U64;
typedef long I64;
#define TOOL
#define KERNEL __kernel
#define GLOBAL __global
#define LOCAL __local
#define IN_LOCAL __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM ((U64)get_local_id(0))
#define GROUP ((U64)get_group_id(0))
#define GROUP_SIZE ((U64)get_local_size(0))
#define GROUPS ((U64)get_num_groups(0))
#define LEADING_ZEROS(bits) ((int)clz((U64)(bits)))
#define HIGH_PRODUCT(one, other) mul_hi((U64)(one), (U64)(other))
#define NARROW_HIGH_PRODUCT(one, other) mul_hi((U32)(one), (U32)(other))
#define BITS_OF_NEAREST_FLOAT(number) as_uint(convert_float_rte(number))
