# Pass as CMAKE_PROJECT_INCLUDE when building messages against the PyPI builds of ROS.
# Their *__rosidl_generator_py targets export include folders of the machine that built them.
foreach(package IN ITEMS ament_cmake diagnostic_msgs geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${imported} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
