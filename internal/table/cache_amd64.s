//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func sumCached(slots []records.Entry, data, evicted []byte) (size int)
TEXT ·sumCached(SB), NOSPLIT, $0-80
	MOVQ slots_base+0(FP), R8
	MOVQ slots_len+8(FP), R9
	DECQ R9
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R10
	ADDQ SI, R10
	MOVQ evicted_base+48(FP), DI
	MOVQ $const_vacant, R11
	MOVQ $const_cacheMultiplier, R12

next:
	CMPQ SI, R10
	JAE  done
	MOVQ (SI), BX   // the key
	MOVQ 8(SI), CX  // the value
	ADDQ $16, SI
	CMPQ BX, R11
	JEQ  pass

	MOVQ BX, AX
	MULQ R12
	XORQ AX, DX
	ANDQ R9, DX
	SHLQ $4, DX
	ADDQ R8, DX     // the slot
	MOVQ (DX), AX
	MOVQ 8(DX), R13
	MOVQ AX, (DI)   // evicted, if DI moves on
	MOVQ R13, 8(DI)
	LEAQ 16(DI), R15
	ADDQ CX, R13
	CMPQ AX, R11
	CMOVQEQ DI, R15
	CMPQ AX, BX
	CMOVQEQ R13, CX
	CMOVQNE R15, DI
	MOVQ BX, (DX)
	MOVQ CX, 8(DX)
	JMP  next

pass:
	MOVQ BX, (DI)
	MOVQ CX, 8(DI)
	ADDQ $16, DI
	JMP  next

done:
	SUBQ evicted_base+48(FP), DI
	MOVQ DI, size+72(FP)
	RET
