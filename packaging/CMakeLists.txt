# Builds the messages for the wheel, with the build's Python environment as the ROS prefix.
cmake_minimum_required(VERSION 3.21)
project(act_lifecycle_suite NONE)
include(ExternalProject)

find_package(Python REQUIRED COMPONENTS Interpreter)
# pip's isolated build environment is not sys.prefix, so ask where a ROS wheel really is.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import ament_package, pathlib; print(pathlib.Path(ament_package.__file__).parents[4])"
  OUTPUT_VARIABLE ros_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY
)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/..)
set(stage ${CMAKE_CURRENT_BINARY_DIR}/stage)
set(in_ros ${CMAKE_COMMAND} -E env AMENT_PREFIX_PATH=${ros_prefix})
foreach(source IN ITEMS ${root}/act_lifecycle_msgs ${CMAKE_CURRENT_SOURCE_DIR}/tf2_msgs)
  cmake_path(GET source FILENAME package)
  ExternalProject_Add(${package}
    SOURCE_DIR ${source}
    CONFIGURE_COMMAND ${in_ros} ${CMAKE_COMMAND} <SOURCE_DIR> -G ${CMAKE_GENERATOR}
      -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF
      -DCMAKE_PREFIX_PATH=${ros_prefix} -DCMAKE_INSTALL_PREFIX=${stage} -DPYTHON_INSTALL_DIR=python
      -DPython3_EXECUTABLE=${Python_EXECUTABLE} -DCMAKE_PROJECT_INCLUDE=${CMAKE_CURRENT_SOURCE_DIR}/ros_wheels.cmake
    BUILD_COMMAND ${in_ros} ${CMAKE_COMMAND} --build .
    INSTALL_COMMAND ${CMAKE_COMMAND} --install .
  )
  install(DIRECTORY ${stage}/python/${package} DESTINATION . PATTERN __pycache__ EXCLUDE)
endforeach()

# The ROS wheels load libraries from <environment>/lib and keep their index in <environment>/share.
install(DIRECTORY ${stage}/lib/ DESTINATION ${SKBUILD_DATA_DIR}/lib FILES_MATCHING PATTERN "*.so")
install(DIRECTORY ${stage}/share/ DESTINATION ${SKBUILD_DATA_DIR}/share)
install(DIRECTORY ${root}/xr_rm_bringup/launch DESTINATION ${SKBUILD_DATA_DIR}/share/xr_rm_bringup
  PATTERN __pycache__ EXCLUDE)
install(FILES ${root}/xr_rm_bringup/resource/xr_rm_bringup
  DESTINATION ${SKBUILD_DATA_DIR}/share/ament_index/resource_index/packages)
