//go:build !purego

#include "textflag.h"

// COPY moves R8+16 bytes from SI to DI, and uses AX. Its last move may overlap the one before.
#define COPY(more, last) \
	XORL  AX, AX          \
	TESTQ R8, R8          \
	JZ    last            \
more:                     \
	MOVOU (SI)(AX*1), X0  \
	MOVOU X0, (DI)(AX*1)  \
	ADDQ  $16, AX         \
	CMPQ  AX, R8          \
	JB    more            \
last:                     \
	MOVOU (SI)(R8*1), X0  \
	MOVOU X0, (DI)(R8*1)

// func scatter(lanes []Lane, data []byte, ids []uint32, width int) int
TEXT ·scatter(SB), NOSPLIT, $0-88
	MOVQ lanes_base+0(FP), R9
	MOVQ lanes_len+8(FP), R10
	MOVQ data_base+24(FP), SI
	MOVQ ids_base+48(FP), R11
	MOVQ ids_len+56(FP), R12
	MOVQ width+72(FP), DX
	LEAQ -16(DX), R8
	XORL CX, CX

next:
	CMPQ CX, R12
	JAE  done
	MOVL (R11)(CX*4), BX
	CMPQ BX, R10
	JAE  done
	SHLQ $5, BX          // a Lane is a pointer, a length, a capacity and a count
	ADDQ R9, BX
	MOVQ 8(BX), DI
	LEAQ (DI)(DX*1), AX
	CMPQ AX, 16(BX)
	JA   done
	MOVQ AX, 8(BX)
	INCQ 24(BX)
	ADDQ (BX), DI

	// The lane's next records will arrive after those of many other lanes.
	PREFETCHT0 64(DI)(DX*1)
	PREFETCHT0 128(DI)(DX*1)
	COPY(more, last)
	ADDQ DX, SI
	INCQ CX
	JMP  next

done:
	MOVQ CX, ret+80(FP)
	RET

// RECORD turns the Ref at ref into an address in reg, and uses AX.
#define RECORD(ref, reg) \
	MOVQ ref, reg         \
	MOVQ reg, AX          \
	SHRQ $32, AX          \
	MOVL reg, reg         \
	LEAQ (AX)(AX*2), AX   \
	ADDQ (R9)(AX*8), reg

#define AHEAD 16

// func gather(dst []byte, pieces [][]byte, entries []Entry, width int)
TEXT ·gather(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ pieces_base+24(FP), R9
	MOVQ entries_base+48(FP), R11
	MOVQ entries_len+56(FP), CX
	MOVQ width+72(FP), DX
	LEAQ -16(DX), R8

next:
	TESTQ CX, CX
	JZ    done
	CMPQ  CX, $AHEAD
	JBE   move
	RECORD((AHEAD*16+8)(R11), BX)
	PREFETCHT0 (BX)
	PREFETCHT0 64(BX)
	PREFETCHT0 -1(BX)(DX*1)

move:
	RECORD(8(R11), SI)
	COPY(more, last)
	ADDQ DX, DI
	ADDQ $16, R11
	DECQ CX
	JMP  next

done:
	RET
