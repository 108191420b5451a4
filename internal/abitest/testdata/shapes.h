#define SH_NAME "shapes"
enum { SH_OK = 0, SH_FAILED = -3, shOddlyNamed = 7 };
typedef struct ShCanvas_T *ShCanvas;
typedef struct {
	int kind;
	const void *next;
	short unused;
	float Width;
} ShBox;
int shDraw(ShCanvas canvas, const ShBox *box);
void shClear_v2(void);
