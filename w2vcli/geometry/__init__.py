"""Vector spaces as wholes: turning one into another, and directions within one."""
