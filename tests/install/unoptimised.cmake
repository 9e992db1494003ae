# Each way to install compiles the whole library, and what is checked is where its files end up.
# CMake takes this file from the environment, whether pip, npm or a script has started it.
add_compile_options(-O0)
