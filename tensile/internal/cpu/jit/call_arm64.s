#include "textflag.h"

// call enters generated code with the arguments in R0 and the scratch space in
// R1. The code may change every register but R18 and those from R26 on. The stack
// check that this frame needs is also where a loop of calls can be preempted.
TEXT ·call(SB), 0, $8272-16
	MOVD entry+0(FP), R2
	MOVD args+8(FP), R0
	ADD  $(16+63), RSP, R1
	AND  $~63, R1
	CALL (R2)
	RET

// publish cleans the data cache and drops the instruction cache over text. It
// steps by the smallest line there is, as not every system lets a program ask.
TEXT ·publish(SB), NOSPLIT, $0-24
	MOVD text_base+0(FP), R0
	MOVD text_len+8(FP), R1
	ADD  R0, R1
	MOVD R0, R2

clean:
	DC   CVAU, R2
	ADD  $16, R2
	CMP  R1, R2
	BLO  clean
	DSB  $11

drop:
	WORD $0xd50b7520 // IC IVAU, R0
	ADD  $16, R0
	CMP  R1, R0
	BLO  drop
	DSB  $11
	ISB  $15
	RET
