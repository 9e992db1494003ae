"""What every suite shares: memory, compilers, the Lockstep library, checking and timing."""
