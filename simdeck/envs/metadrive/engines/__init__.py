"""The engines that move the vehicles."""
