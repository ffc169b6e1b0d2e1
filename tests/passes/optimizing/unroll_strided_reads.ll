; RUN: %opt -passes=culvert-unroll-strided-reads %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @sum(
; CHECK: %[[SPAN:.*]] = mul i32 %step, 4
; CHECK: %[[NEAR:.*]] = call i32 @llvm.ssub.sat.i32(i32 %bound, i32 %[[SPAN]])
; CHECK: %[[SHORT:.*]] = icmp ule i32 %step, 536870911
; CHECK: %[[LIMIT:.*]] = select i1 %[[SHORT]], i32 %[[NEAR]], i32 -2147483648
; CHECK: icmp slt i32 %first, %[[LIMIT]]
; CHECK: loop.unrolled:
; CHECK-COUNT-4: load i32
; CHECK-NOT: load
; CHECK: br i1 %{{.*}}, label %loop.unrolled, label %loop
define i32 @sum(ptr addrspace(1) %data, i32 %first, i32 %step, i32 %bound) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %larger, %loop ]
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %i
  %value = load i32, ptr addrspace(1) %element
  %larger = add i32 %sum, %value
  %next = add i32 %i, %step
  %more = icmp slt i32 %next, %bound
  br i1 %more, label %loop, label %done
done:
  ret i32 %larger
}

; Its loads could not pass its stores.
; CHECK-LABEL: @with_store(
; CHECK-NOT: unrolled
define void @with_store(ptr addrspace(1) %data, i32 %step, i32 %bound) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %i
  %value = load i32, ptr addrspace(1) %element
  store i32 %value, ptr addrspace(1) %data
  %next = add i32 %i, %step
  %more = icmp slt i32 %next, %bound
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @fills_tile(
; CHECK: loop.unrolled:
; CHECK-COUNT-4: store volatile i32
; CHECK-NOT: store
; CHECK: br i1 %{{.*}}, label %loop.unrolled, label %loop
define void @fills_tile(ptr addrspace(1) %data, ptr addrspace(3) %tile, i32 %step, i32 %bound) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %element = getelementptr i32, ptr addrspace(1) %data, i32 %i
  %place = getelementptr i32, ptr addrspace(3) %tile, i32 %i
  %value = load i32, ptr addrspace(1) %element
  store volatile i32 %value, ptr addrspace(3) %place
  %next = add i32 %i, %step
  %more = icmp slt i32 %next, %bound
  br i1 %more, label %loop, label %done
done:
  ret void
}
