// call enters generated code with the arguments in DI and the scratch space in
// SI. The code may change every register but SP and BP. The stack check that
// this frame needs is also where a loop of calls can be preempted.
TEXT ·call(SB), 0, $8256-16
	MOVQ entry+0(FP), AX
	MOVQ args+8(FP), DI
	LEAQ 63(SP), SI
	ANDQ $~63, SI
	CALL AX
	RET
