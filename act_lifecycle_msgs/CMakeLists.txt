cmake_minimum_required(VERSION 3.16)
project(act_lifecycle_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(diagnostic_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/ActControlSample.msg
  msg/ActionChunk.msg
  msg/NodeHealth.msg
  msg/RecorderStatus.msg
  msg/XrController.msg
  srv/CloseRun.srv
  srv/OpenRun.srv
  DEPENDENCIES diagnostic_msgs geometry_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
